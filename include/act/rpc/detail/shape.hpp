// Refuses the values that msgpack-cxx would convert by making up what is missing.
#pragma once

#include <act/rpc/detail/packer.hpp>

#include <algorithm>
#include <concepts>
#include <optional>
#include <ranges>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

namespace act::rpc::detail {

template <class T>
struct shape {
    static constexpr bool is_checked = false;
    static bool fits(const msgpack::object& /*source*/) noexcept { return true; }
};

/// msgpack-cxx takes `[1]` for the tuple `{1, 0}`, so the sizes of tuples are checked here.
template <class... Members>
struct shape<std::tuple<Members...>> {
    static constexpr bool is_checked = true;

    static bool fits(const msgpack::object& source) noexcept
    {
        if (source.type != msgpack::type::ARRAY || source.via.array.size != sizeof...(Members)) {
            return false;
        }
        [[maybe_unused]] const msgpack::object* next = source.via.array.ptr;
        return (shape<Members>::fits(*next++) && ...);
    }
};

template <class First, class Second>
struct shape<std::pair<First, Second>> : shape<std::tuple<std::remove_const_t<First>, Second>> {};

template <class T>
struct shape<std::optional<T>> {
    static constexpr bool is_checked = shape<T>::is_checked;

    static bool fits(const msgpack::object& source) noexcept
    {
        return source.is_nil() || shape<T>::fits(source);
    }
};

/// It also pads a `std::array` that is given too few elements.
template <std::ranges::range Range>
    requires(!std::same_as<std::ranges::range_value_t<Range>, Range>)
struct shape<Range> {
    using element = std::ranges::range_value_t<Range>;
    static constexpr bool has_fixed_size = requires { std::tuple_size<Range>::value; };
    static constexpr bool is_checked = has_fixed_size || shape<element>::is_checked;

    static bool fits([[maybe_unused]] const msgpack::object& source) noexcept
    {
        using enum msgpack::type::object_type;
        if constexpr (has_fixed_size) {
            const bool sized = source.type == ARRAY || source.type == STR || source.type == BIN;
            if (sized && source.via.array.size != std::tuple_size_v<Range>) {
                return false;
            }
        }
        if constexpr (requires { typename Range::mapped_type; }) {
            return source.type != MAP ||
                   std::ranges::all_of(
                       std::span{source.via.map.ptr, source.via.map.size},
                       [](const msgpack::object_kv& entry) {
                           return shape<typename Range::key_type>::fits(entry.key) &&
                                  shape<typename Range::mapped_type>::fits(entry.val);
                       });
        } else {
            return !shape<element>::is_checked || source.type != ARRAY ||
                   std::ranges::all_of(std::span{source.via.array.ptr, source.via.array.size},
                                       &shape<element>::fits);
        }
    }
};

} // namespace act::rpc::detail
