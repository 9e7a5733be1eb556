#pragma once

#include <string_view>
#include <system_error>

namespace act::detail {

/// The category that was registered under this name, or null. Any thread.
[[nodiscard]] const std::error_category* find_category(std::string_view name) noexcept;

[[nodiscard]] inline bool is_registered(const std::error_category& category) noexcept
{
    return find_category(category.name()) == &category;
}

} // namespace act::detail
