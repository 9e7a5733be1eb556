#pragma once

#include <act/asio.hpp>

#include <concepts>
#include <cstdint>
#include <cstring>
#include <exception>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace act {

/// Why an operation ended without a result. Each also compares equal to its nearest `std::errc`.
enum class errc : std::uint8_t {
    timed_out = 1, ///< Its deadline passed.
    cancelled,     ///< It, its parent or its group was cancelled.
    abandoned,     ///< The service dropped the ticket.
    shut_down,     ///< The proactor is shutting down.
    overloaded,    ///< A bound on pending work or queued bytes was reached.
    disconnected,  ///< The connection was lost, or could not be made.
    failed,        ///< The method or job threw, or answered with an error.
    unsupported,   ///< This kind of token or peer cannot do that.

    unknown_method, ///< The peer has no such method.
    bad_arguments,  ///< The arguments do not fit the method.
    bad_result,     ///< The reply does not fit the type that the caller asked for.
    malformed,      ///< The input does not follow the protocol.
    too_large,      ///< A message is over the limit of bytes or items.
    too_deep,       ///< A message is over the limit of nesting.

    bad_reference,  ///< The text is not a reference that this registry sealed.
    expired,        ///< The reference is past its expiry.
    replayed,       ///< The reference's operation has already ended.
    unknown_object, ///< No object is registered under the reference's name.

    no_responders, ///< Nobody listens on that subject at the broker.

    // For a service's own methods. The library raises none of these.
    not_found,           ///< What was asked for does not exist.
    already_exists,      ///< What was to be made exists.
    permission_denied,   ///< The caller is known, and may not do that.
    unauthenticated,     ///< The caller has not proved who it is.
    failed_precondition, ///< The state must change before this can succeed.
    aborted,             ///< It lost a conflict with other work, and may be begun again.
    out_of_range,        ///< An argument is past the present end of something.
    resource_exhausted,  ///< A quota or a store is used up.
    data_loss,           ///< Data is lost or corrupt.

    dependency_down, ///< The peer answered that it cannot reach something that it needs.
};

} // namespace act

template <>
struct std::is_error_code_enum<act::errc> : std::true_type {};

namespace act {

[[nodiscard]] const std::error_category& error_category() noexcept;

/// The code of `errc::cancelled` is Asio's `operation_aborted`, which is how Asio's own
/// algorithms, and code written for them, know a cancel.
[[nodiscard]] std::error_code make_error_code(errc kind) noexcept;

namespace detail {

struct record;

/// The text and exception that copies of one error share.
struct explanation;

void retain(const explanation& shared) noexcept;
void release(const explanation& shared) noexcept;

/// Boost.Asio's error code. With standalone Asio there is no such type.
template <class Code>
concept boost_code = std::same_as<Code, asio_error_code> && !std::same_as<Code, std::error_code>;

/// One of Boost's enumerators, such as `asio::error::eof` or `boost::system::errc::timed_out`.
template <class Enum>
concept boost_enum = std::is_enum_v<Enum> && requires(Enum code) {
    { make_error_code(code) } -> boost_code;
};

/// One that is a code, and not a condition.
template <class Enum>
concept boost_code_enum = boost_enum<Enum> && std::is_constructible_v<asio_error_code, Enum>;

} // namespace detail

/// A `std::error_code` that owns its text, and the exception that caused it.
///
/// Errors compare by their code alone. A copy into a plain `std::error_code` keeps the code, and
/// gives its general message. Copies are cheap, and may be used on any thread.
class error : public std::error_code {
public:
    error() noexcept = default;

    error(const std::error_code& code) noexcept : std::error_code{code}
    {
        // The padding is copied too. Otherwise a handler that passes the code on by value would
        // read it across two stores, and miss store forwarding.
        std::memcpy(static_cast<void*>(static_cast<std::error_code*>(this)), &code, sizeof code);
    }

    error(int value, const std::error_category& of) noexcept : std::error_code{value, of} {}

    template <class Enum>
        requires std::is_error_code_enum_v<Enum>
    error(Enum code) noexcept : std::error_code{code}
    {
    }

    template <class Code>
        requires detail::boost_code<Code> || detail::boost_code_enum<Code>
    error(const Code& code) noexcept : error{static_cast<std::error_code>(asio_error_code{code})}
    {
    }

    /// The text is kept as valid UTF-8, of at most 64 KiB.
    error(std::error_code code, std::string_view text, std::exception_ptr cause = nullptr);

    // Copied member by member, since one wide load of a code that was just written would miss store
    // forwarding.
    error(const error& other) noexcept
        : std::error_code{other.value(), other.category()}, explained_{other.explained_}
    {
        if (explained_ != nullptr) [[unlikely]] {
            detail::retain(*explained_);
        }
    }

    error(error&& other) noexcept
        : std::error_code{other.value(), other.category()},
          explained_{std::exchange(other.explained_, nullptr)}
    {
    }

    error& operator=(error other) noexcept
    {
        assign(other.value(), other.category());
        std::swap(explained_, other.explained_);
        return *this;
    }

    ~error()
    {
        if (explained_ != nullptr) [[unlikely]] {
            detail::release(*explained_);
        }
    }

    [[nodiscard]] const std::error_code& code() const noexcept { return *this; }

    /// The code as Asio's own type, so that on Boost too it equals `operation_aborted` and its
    /// like.
    [[nodiscard]] asio_error_code asio_code() const noexcept;

    /// For a handler that takes Boost's code.
    template <detail::boost_code Code>
    operator Code() const noexcept
    {
        return asio_code();
    }

    /// The text, or else the general message of the code.
    [[nodiscard]] std::string message() const;

    /// The exception that `to_error` was given, or null.
    [[nodiscard]] std::exception_ptr cause() const noexcept;

    /// \cond
    /// For the library's own layers: bytes that go wherever the error goes.
    [[nodiscard]] std::string_view annex() const noexcept;
    [[nodiscard]] error with_annex(std::string_view bytes) const;
    /// \endcond

    /// Asio's category knows no `std::errc`, so this also matches a cancel.
    friend bool operator==(const error& left, std::errc right) noexcept
    {
        return left.code() == std::error_condition{right} ||
               (right == std::errc::operation_canceled && left.code() == errc::cancelled);
    }

    template <detail::boost_enum Enum>
    friend bool operator==(const error& left, Enum right) noexcept
    {
        if constexpr (detail::boost_code_enum<Enum>) {
            return left.code() == error{right}.code();
        } else {
            return left.asio_code() == right;
        }
    }

private:
    friend struct detail::record;
    friend class system_error;

    explicit error(const detail::explanation& shared) noexcept;

    /// Null if there is none, or the code has since been assigned through the base class.
    [[nodiscard]] const detail::explanation* explanation() const noexcept
    {
        return explained_ != nullptr && is_explained() ? explained_ : nullptr;
    }

    [[nodiscard]] bool is_explained() const noexcept;

    const detail::explanation* explained_ = nullptr;
};

/// An error as an exception, whose `what()` is the error's text. It is caught as Asio's own are: as
/// a `std::system_error`, or on Boost.Asio as a `boost::system::system_error`.
class system_error : public asio_system_error {
public:
    explicit system_error(act::error error);

    /// The text is `context`, a colon, and the message of `cause`. The rest is that of `cause`.
    system_error(const act::error& cause, std::string_view context);

    [[nodiscard]] const char* what() const noexcept override;
    [[nodiscard]] std::string message() const { return error_.message(); }

    operator act::error() const noexcept { return error_; }

private:
    act::error error_;
};

/// An error of this kind with this text: fail a ticket with it, or throw it.
[[nodiscard]] system_error explain(std::error_code kind, std::string_view text);

/// Has the codes of your own `category` keep their identity when they are thrown, and when they
/// come from a peer, which knows it by its `name()`. Its `message` must take any number. Any
/// thread, and for the life of the process. Throws `std::invalid_argument` if another has that
/// name.
void register_error_category(const std::error_category& category);

/// A system error of `std` or Boost keeps its code if that is this library's, or of a registered
/// category. Any other exception is `errc::failed`. The text is its `what()`. A null pointer gives
/// success.
[[nodiscard]] error to_error(const std::exception_ptr& exception);

/// The exception that `to_error` was given; otherwise an `act::system_error`. Success gives a null
/// pointer.
[[nodiscard]] std::exception_ptr to_exception(const error& failure);

/// The kind of one of this library's codes; `errc::failed` for any other code.
[[nodiscard]] errc kind_of(std::error_code code) noexcept;

namespace detail {

/// As the enumerator is spelt; "ok" for zero.
[[nodiscard]] std::string_view name_of(errc kind) noexcept;

/// Stops the program with a message, in every build. For bugs that would corrupt memory.
[[noreturn]] void fatal(const char* message) noexcept;

} // namespace detail
} // namespace act
