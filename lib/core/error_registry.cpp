#include "core/error_registry.hpp"

#include <act/core/error.hpp>

#include <fmt/format.h>

#include <atomic>
#include <memory>
#include <stdexcept>

namespace act {
namespace {

struct registered_category {
    const std::error_category* category;
    const registered_category* next;
};

/// It only grows and has no lock, so it can be read after a fork and while the program exits.
constinit std::atomic<const registered_category*> registered_categories = nullptr;

} // namespace

const std::error_category* detail::find_category(std::string_view name) noexcept
{
    const registered_category* each = registered_categories.load();
    while (each != nullptr && each->category->name() != name) {
        each = each->next;
    }
    return each != nullptr ? each->category : nullptr;
}

void register_error_category(const std::error_category& category)
{
    const std::string_view name = category.name();
    if (name.empty() || name.size() > 255 || name == error_category().name()) {
        throw std::invalid_argument{fmt::format(
            "an error category needs a name of its own, of 1 to 255 bytes, and not {:?}", name)};
    }
    std::unique_ptr<registered_category> added{
        new registered_category{&category, registered_categories.load()}};
    while (detail::find_category(name) == nullptr) {
        if (registered_categories.compare_exchange_weak(added->next, added.get())) {
            static_cast<void>(
                added.release()); // NOLINT(bugprone-unused-return-value): it is listed.
            return;
        }
    }
    if (!detail::is_registered(category)) {
        throw std::invalid_argument{
            fmt::format("another error category is already registered as {:?}", name)};
    }
}

} // namespace act
