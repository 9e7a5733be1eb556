#pragma once

#include <cstdint>
#include <exception>
#include <string_view>
#include <system_error>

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
};

} // namespace act

template <>
struct std::is_error_code_enum<act::errc> : std::true_type {};

namespace act {

[[nodiscard]] const std::error_category& error_category() noexcept;

[[nodiscard]] inline std::error_code make_error_code(errc kind) noexcept
{
    return {static_cast<int>(kind), error_category()};
}

/// A code that equals `kind`, and whose `message()` is `text`.
///
/// An error_code has no room for text, yet it is all that callbacks, coroutines, futures and chains
/// have in common. So the process keeps its latest 65,536 texts, up to 16 MiB in all and 64 KiB
/// each. An older code keeps its kind and gives that kind's general message. Any thread.
[[nodiscard]] std::error_code explain(errc kind, std::string_view text);

/// The code of a `std::system_error` from this library; otherwise `errc::failed`, explained by
/// `what()`. A null pointer gives success.
[[nodiscard]] std::error_code to_error(const std::exception_ptr& exception);

/// The exception that `to_error` was given, kept as long as its text; otherwise a
/// `std::system_error`. Success gives a null pointer.
[[nodiscard]] std::exception_ptr to_exception(std::error_code error);

/// The kind of one of this library's codes, explained or not; `errc::failed` for any other code.
[[nodiscard]] errc kind_of(std::error_code error) noexcept;

/// Compares kinds, so that an explained code matches too.
[[nodiscard]] inline bool operator==(const std::error_code& error, errc kind) noexcept
{
    return error && error.category() == error_category() && kind_of(error) == kind;
}

namespace detail {

/// Stops the program with a message, in every build. For bugs that would corrupt memory.
[[noreturn]] void fatal(const char* message) noexcept;

} // namespace detail
} // namespace act
