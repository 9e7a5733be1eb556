#include <act/core/error.hpp>

#include <fmt/format.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace act {
namespace {

// A code's value is its kind, with the serial number of its explanation above that.
constexpr int kind_bits = 6;
constexpr std::uint32_t last_serial = (1U << (31 - kind_bits)) - 1;

struct kind_facts {
    const char* message;
    std::errc nearest;
};

constexpr std::array<kind_facts, static_cast<std::size_t>(errc::no_responders)> all_kinds{{
    {"timed out", std::errc::timed_out},
    {"cancelled", std::errc::operation_canceled},
    {"abandoned by its service", std::errc::owner_dead},
    {"shut down", std::errc::network_down},
    {"overloaded", std::errc::resource_unavailable_try_again},
    {"disconnected", std::errc::not_connected},
    {"failed", std::errc::io_error},
    {"not supported", std::errc::operation_not_supported},
    {"unknown method", std::errc::function_not_supported},
    {"wrong arguments", std::errc::invalid_argument},
    {"the result is of another type", std::errc::bad_message},
    {"malformed message", std::errc::protocol_error},
    {"message too large", std::errc::message_size},
    {"message nested too deeply", std::errc::message_size},
    {"not a valid reference", std::errc::permission_denied},
    {"the reference has expired", std::errc::permission_denied},
    {"the reference was already used", std::errc::permission_denied},
    {"no such object", std::errc::no_such_device_or_address},
    {"no responders", std::errc::host_unreachable},
}};

const kind_facts* facts_of(int value) noexcept
{
    const auto index = (static_cast<std::size_t>(value) % (1U << kind_bits)) - 1;
    return index < all_kinds.size() ? &all_kinds[index] : nullptr;
}

struct explanation {
    std::string text;
    std::exception_ptr exception;
};

/// The latest explanations, by serial number.
class explanation_store {
public:
    std::uint32_t add(std::string_view text, const std::exception_ptr& exception)
    {
        text = text.substr(0, max_text);
        std::vector<std::exception_ptr> evicted; // Their destructors run after the lock is let go.
        const std::scoped_lock held{mutex_};
        // A burst of one error must not push out the others.
        if (!exception && !kept_.empty() && kept_.back().text == text && !kept_.back().exception) {
            return newest_;
        }
        kept_.push_back({std::string{text}, exception});
        bytes_ += text.size();
        while (kept_.size() > max_count || bytes_ > max_bytes) {
            bytes_ -= kept_.front().text.size();
            evicted.push_back(std::move(kept_.front().exception));
            kept_.pop_front();
        }
        newest_ = (newest_ % last_serial) + 1;
        return newest_;
    }

    std::optional<explanation> find(int value)
    {
        const auto serial = static_cast<std::uint32_t>(value) >> kind_bits;
        if (serial == 0) {
            return std::nullopt;
        }
        const std::scoped_lock held{mutex_};
        const std::size_t age = (newest_ + last_serial - serial) % last_serial;
        if (age >= kept_.size()) {
            return std::nullopt;
        }
        return kept_[kept_.size() - 1 - age];
    }

private:
    static constexpr std::size_t max_count = 65'536;
    static constexpr std::size_t max_text = std::size_t{64} << 10;
    static constexpr std::size_t max_bytes = std::size_t{16} << 20;

    std::mutex mutex_;
    std::deque<explanation> kept_;
    std::size_t bytes_ = 0;
    std::uint32_t newest_ = 0;
};

class act_category final : public std::error_category {
public:
    [[nodiscard]] const char* name() const noexcept override { return "act"; }

    [[nodiscard]] std::string message(int value) const override
    {
        if (auto found = explanations.find(value)) {
            return std::move(found->text);
        }
        const kind_facts* const facts = facts_of(value);
        return facts != nullptr ? facts->message : fmt::format("act error {}", value);
    }

    [[nodiscard]] std::error_condition default_error_condition(int value) const noexcept override
    {
        const kind_facts* const facts = facts_of(value);
        return facts != nullptr ? facts->nearest : std::error_condition{value, *this};
    }

    mutable explanation_store explanations;
};

const act_category& the_category()
{
    // Never destroyed, since codes may be made and read while the program exits.
    static const auto* const category = new act_category;
    return *category;
}

std::error_code explained(errc kind, std::string_view text, const std::exception_ptr& exception)
{
    const std::uint32_t serial = the_category().explanations.add(text, exception);
    return {static_cast<int>((serial << kind_bits) | static_cast<std::uint32_t>(kind)),
            the_category()};
}

} // namespace

const std::error_category& error_category() noexcept
{
    return the_category();
}

std::error_code explain(errc kind, std::string_view text)
{
    return text.empty() ? make_error_code(kind) : explained(kind, text, nullptr);
}

std::error_code to_error(const std::exception_ptr& exception)
{
    if (!exception) {
        return {};
    }
    try {
        std::rethrow_exception(exception);
    } catch (const std::system_error& error) {
        if (error.code().category() == the_category()) {
            return error.code();
        }
        return explained(errc::failed, error.what(), exception);
    } catch (const std::exception& error) {
        return explained(errc::failed, error.what(), exception);
    } catch (...) {
        return explained(errc::failed, "an exception that is not a std::exception", exception);
    }
}

std::exception_ptr to_exception(std::error_code error)
{
    if (!error) {
        return nullptr;
    }
    if (error.category() == the_category()) {
        if (auto found = the_category().explanations.find(error.value());
            found && found->exception) {
            return found->exception;
        }
    }
    return std::make_exception_ptr(std::system_error{error});
}

errc kind_of(std::error_code error) noexcept
{
    if (error.category() != the_category() || facts_of(error.value()) == nullptr) {
        return errc::failed;
    }
    return static_cast<errc>(error.value() % (1 << kind_bits));
}

void detail::fatal(const char* message) noexcept
{
    static_cast<void>(std::fprintf(stderr, "act: %s\n", message));
    std::abort();
}

} // namespace act
