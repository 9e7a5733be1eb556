#include <act/core/error.hpp>

#include "core/error_registry.hpp"
#include "core/utf8.hpp"

#include <act/asio.hpp>

#include ACT_ASIO_HEADER(error.hpp)
#include <fmt/format.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace act {
namespace {

constexpr std::size_t max_text = std::size_t{64} << 10;

struct kind_facts {
    const char* name;
    const char* message;
    std::errc nearest;
};

constexpr std::array<kind_facts, static_cast<std::size_t>(errc::dependency_down)> all_kinds{{
    {"timed_out", "timed out", std::errc::timed_out},
    {"cancelled", "cancelled", std::errc::operation_canceled},
    {"abandoned", "abandoned by its service", std::errc::owner_dead},
    {"shut_down", "shut down", std::errc::network_down},
    {"overloaded", "overloaded", std::errc::resource_unavailable_try_again},
    {"disconnected", "disconnected", std::errc::not_connected},
    {"failed", "failed", std::errc::io_error},
    {"unsupported", "not supported", std::errc::operation_not_supported},
    {"unknown_method", "unknown method", std::errc::function_not_supported},
    {"bad_arguments", "wrong arguments", std::errc::invalid_argument},
    {"bad_result", "the result is of another type", std::errc::bad_message},
    {"malformed", "malformed message", std::errc::protocol_error},
    {"too_large", "message too large", std::errc::message_size},
    {"too_deep", "message nested too deeply", std::errc::message_size},
    {"bad_reference", "not a valid reference", std::errc::permission_denied},
    {"expired", "the reference has expired", std::errc::permission_denied},
    {"replayed", "the reference was already used", std::errc::permission_denied},
    {"unknown_object", "no such object", std::errc::no_such_device_or_address},
    {"no_responders", "no responders", std::errc::host_unreachable},
    {"not_found", "not found", std::errc::no_such_file_or_directory},
    {"already_exists", "already exists", std::errc::file_exists},
    {"permission_denied", "permission denied", std::errc::permission_denied},
    {"unauthenticated", "not authenticated", std::errc::permission_denied},
    {"failed_precondition", "a precondition does not hold", std::errc::operation_not_permitted},
    {"aborted", "aborted by a conflict", std::errc::device_or_resource_busy},
    {"out_of_range", "out of range", std::errc::result_out_of_range},
    {"resource_exhausted", "a resource is used up", std::errc::no_space_on_device},
    {"data_loss", "data was lost", std::errc::io_error},
    {"dependency_down", "something that the peer needs is down", std::errc::host_unreachable},
}};

const kind_facts* facts_of(int value) noexcept
{
    const auto index = static_cast<std::size_t>(value) - 1;
    return index < all_kinds.size() ? &all_kinds[index] : nullptr;
}

class act_category final : public std::error_category {
public:
    [[nodiscard]] const char* name() const noexcept override { return "act"; }

    [[nodiscard]] std::string message(int value) const override
    {
        const kind_facts* const facts = facts_of(value);
        return facts != nullptr ? facts->message : fmt::format("act error {}", value);
    }

    [[nodiscard]] std::error_condition default_error_condition(int value) const noexcept override
    {
        const kind_facts* const facts = facts_of(value);
        return facts != nullptr ? facts->nearest : std::error_condition{value, *this};
    }
};

bool is_known(std::error_code code) noexcept
{
    return code.category() == error_category() || code == errc::cancelled ||
           detail::is_registered(code.category());
}

/// A system error puts the code's message after the text that it was given.
template <class Thrown>
std::string_view own_text(const Thrown& thrown)
{
    const std::string general = Thrown{thrown.code()}.what();
    std::string_view text = thrown.what();
    if (text == general) {
        return {};
    }
    if (text.ends_with(": " + general)) {
        text.remove_suffix(general.size() + 2);
    }
    return text;
}

/// Success, unless `thrown` is a `Thrown` with a known code.
template <class Thrown>
error own_error(const std::exception& thrown)
{
    const auto* const coded = dynamic_cast<const Thrown*>(&thrown);
    if (coded == nullptr || !coded->code() || !is_known(coded->code())) {
        return {};
    }
    return {coded->code(), own_text(*coded)};
}

} // namespace

struct detail::explanation {
    std::error_code code;
    std::string text;
    std::exception_ptr cause;
    std::string annex;
    mutable std::atomic<std::size_t> owners = 1;
};

void detail::retain(const explanation& shared) noexcept
{
    shared.owners.fetch_add(1, std::memory_order_relaxed);
}

void detail::release(const explanation& shared) noexcept
{
    if (shared.owners.fetch_sub(1, std::memory_order_acq_rel) == 1) {
        delete &shared;
    }
}

const std::error_category& error_category() noexcept
{
    // Never destroyed, since codes may be made and read while the program exits.
    static const union immortal {
        immortal() noexcept : category{} {}
        ~immortal() {} // NOLINT(modernize-use-equals-default): that would be deleted.

        act_category category;
    } kept;
    return kept.category;
}

std::error_code make_error_code(errc kind) noexcept
{
    return kind == errc::cancelled ? error{asio::error::operation_aborted}.code()
                                   : std::error_code{static_cast<int>(kind), error_category()};
}

// Boost turns its system codes into `std`'s, but not back: it would wrap them, and they would then
// differ from `asio::error::operation_aborted` and its like.
asio_error_code error::asio_code() const noexcept
{
    if (detail::boost_code<asio_error_code> && category() == std::system_category()) {
        return {value(), asio::error::get_system_category()};
    }
    return code();
}

error::error(std::error_code code, std::string_view text, std::exception_ptr cause)
    : std::error_code{code}
{
    if (text.empty() && !cause) {
        return;
    }
    explained_ = new detail::explanation{
        code, text.empty() ? message() : detail::valid_utf8(text, max_text), std::move(cause), {}};
}

error::error(const detail::explanation& shared) noexcept
    : std::error_code{shared.code}, explained_{&shared}
{
    detail::retain(shared);
}

bool error::is_explained() const noexcept
{
    return explained_->code == code();
}

std::string error::message() const
{
    if (const detail::explanation* const own = explanation()) {
        return own->text;
    }
    return code() == errc::cancelled ? error_category().message(static_cast<int>(errc::cancelled))
                                     : code().message();
}

std::exception_ptr error::cause() const noexcept
{
    const detail::explanation* const own = explanation();
    return own != nullptr ? own->cause : nullptr;
}

std::string_view error::annex() const noexcept
{
    const detail::explanation* const own = explanation();
    return own != nullptr ? own->annex : std::string_view{};
}

error error::with_annex(std::string_view bytes) const
{
    error made{code()};
    made.explained_ = new detail::explanation{code(), message(), cause(), std::string{bytes}};
    return made;
}

// The base has the text too, for a program that copies this into its base class.
system_error::system_error(act::error error)
    : asio_system_error{error.asio_code(), error.message()},
      error_{error.explanation() != nullptr ? std::move(error)
                                            : act::error{error.code(), error.message()}}
{
}

system_error::system_error(const act::error& cause, std::string_view context)
    : system_error{act::error{cause, fmt::format("{}: {}", context, cause.message()), cause.cause()}
                       .with_annex(cause.annex())}
{
}

const char* system_error::what() const noexcept
{
    const detail::explanation* const own = error_.explanation();
    return own != nullptr ? own->text.c_str() : "";
}

system_error explain(std::error_code kind, std::string_view text)
{
    return system_error{error{kind, text}};
}

error to_error(const std::exception_ptr& exception)
{
    if (!exception) {
        return {};
    }
    try {
        std::rethrow_exception(exception);
    } catch (const system_error& thrown) {
        if (thrown.code()) {
            return thrown;
        }
        return {errc::failed, thrown.what(), exception};
    } catch (const std::exception& thrown) {
        for (const auto read : {&own_error<std::system_error>, &own_error<asio_system_error>}) {
            if (error own = read(thrown)) {
                return own;
            }
        }
        return {errc::failed, thrown.what(), exception};
    } catch (...) {
        return {errc::failed, "an exception that is not a std::exception", exception};
    }
}

std::exception_ptr to_exception(const error& failure)
{
    if (!failure) {
        return nullptr;
    }
    std::exception_ptr cause = failure.cause();
    return cause ? std::move(cause) : std::make_exception_ptr(system_error{failure});
}

errc kind_of(std::error_code code) noexcept
{
    if (code == errc::cancelled) {
        return errc::cancelled;
    }
    const bool known = code.category() == error_category() && facts_of(code.value()) != nullptr;
    return known ? static_cast<errc>(code.value()) : errc::failed;
}

std::string_view detail::name_of(errc kind) noexcept
{
    const kind_facts* const facts = facts_of(static_cast<int>(kind));
    return facts != nullptr ? facts->name : "ok";
}

void detail::fatal(const char* message) noexcept
{
    static_cast<void>(std::fprintf(stderr, "act: %s\n", message));
    std::abort();
}

} // namespace act
