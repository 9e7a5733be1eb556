// The words that all of the outputs use.
#pragma once

#include <act/core/error.hpp>
#include <act/core/token.hpp>

#include <string_view>

namespace act::detail {

[[nodiscard]] inline std::string_view name_of(token_kind kind) noexcept
{
    if (kind == token_kind::index) {
        return "index";
    }
    return kind == token_kind::pointer ? "pointer" : "reference";
}

[[nodiscard]] inline std::string_view or_unlabelled(std::string_view label) noexcept
{
    return label.empty() ? "(unlabelled)" : label;
}

} // namespace act::detail
