#pragma once

#include <act/rpc/detail/packer.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <tuple>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

namespace act::rpc::detail {

/// Deeper than any message can be, with room to add to it.
inline constexpr std::size_t unknown_nesting = std::size_t{1} << 31;

/// At most how many containers lie inside one another in a packed `T`, as far as its type tells.
template <class T>
inline constexpr std::size_t nesting =
    is_flat<T> || std::is_same_v<T, msgpack::type::nil_t> ? 0 : unknown_nesting;

template <class... Members>
inline constexpr std::size_t nesting<std::tuple<Members...>> =
    std::min(unknown_nesting, 1 + std::max({std::size_t{0}, nesting<std::decay_t<Members>>...}));

template <class First, class Second>
inline constexpr std::size_t nesting<std::pair<First, Second>> = nesting<std::tuple<First, Second>>;

template <class T>
inline constexpr std::size_t nesting<std::optional<T>> = nesting<T>;

template <class T>
inline constexpr std::size_t nesting<std::vector<T>> = nesting<std::tuple<T>>;

template <class T, std::size_t Size>
inline constexpr std::size_t nesting<std::array<T, Size>> = nesting<std::tuple<T>>;

template <class Key, class T>
inline constexpr std::size_t nesting<std::map<Key, T>> = nesting<std::tuple<Key, T>>;

template <class Key, class T>
inline constexpr std::size_t nesting<std::unordered_map<Key, T>> = nesting<std::tuple<Key, T>>;

} // namespace act::rpc::detail
