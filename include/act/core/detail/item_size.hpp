#pragma once

#include <cstddef>
#include <optional>
#include <ranges>
#include <type_traits>
#include <utility>

namespace act::detail {

template <class T>
inline constexpr bool is_optional_item = false;
template <class T>
inline constexpr bool is_optional_item<std::optional<T>> = true;

template <class T>
inline constexpr bool is_pair_item = false;
template <class First, class Second>
inline constexpr bool is_pair_item<std::pair<First, Second>> = true;

/// Estimates the bytes that `item` has outside itself, through `Depth` levels of ranges. It sees a
/// `bytes()` view, a sized range, an optional and a pair, but not the members of a struct.
template <int Depth = 2, class T>
[[nodiscard]] std::size_t bytes_outside([[maybe_unused]] const T& item)
{
    if constexpr (requires { std::ranges::size(item.bytes()); }) {
        return static_cast<std::size_t>(std::ranges::size(item.bytes()));
    } else if constexpr (std::ranges::sized_range<const T> && std::ranges::forward_range<const T>) {
        using element = std::ranges::range_value_t<const T>;
        std::size_t bytes = static_cast<std::size_t>(std::ranges::size(item)) * sizeof(element);
        if constexpr (Depth > 1 && !std::is_scalar_v<element>) {
            for (const auto& each : item) {
                bytes += bytes_outside<Depth - 1>(each);
            }
        }
        return bytes;
    } else if constexpr (is_optional_item<T>) {
        return item ? bytes_outside<Depth>(*item) : 0;
    } else if constexpr (is_pair_item<T>) {
        return bytes_outside<Depth>(item.first) + bytes_outside<Depth>(item.second);
    } else {
        return 0;
    }
}

} // namespace act::detail
