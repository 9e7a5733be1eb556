// The words that all of the outputs use.
#pragma once

#include <act/core/error.hpp>
#include <act/core/token.hpp>

#include <string_view>

namespace act::detail {

/// As the enumerator is spelt; "ok" for zero.
[[nodiscard]] std::string_view name_of(errc outcome) noexcept;
[[nodiscard]] std::string_view name_of(token_kind kind) noexcept;

[[nodiscard]] inline std::string_view or_unlabelled(std::string_view label) noexcept
{
    return label.empty() ? "(unlabelled)" : label;
}

} // namespace act::detail
