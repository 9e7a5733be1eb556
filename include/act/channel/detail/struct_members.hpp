#pragma once

// Reaches the members of a plain struct, through a structured binding.

#include <cstddef>
#include <exception>
#include <memory>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace act::detail {

/// An anonymous union or struct, as each compiler prints it.
template <class Member>
constexpr bool is_unnamed()
{
    const std::string_view name = static_cast<const char*>(__PRETTY_FUNCTION__);
    return std::is_union_v<Member> || name.ends_with("<unnamed struct>]") || name.ends_with(")]");
}

/// Initialises any member of `Whole` that a structured binding can name, and no base.
template <class Whole, std::size_t Position>
struct any_member {
    template <class Member>
        requires(!std::is_base_of_v<Member, Whole> &&
                 (!std::is_aggregate_v<Member> || !is_unnamed<Member>()))
    operator Member() const&
    {
        std::terminate();
    }
};

struct any_reference {
    template <class Member>
    operator Member&() const;
};

// A structured binding with the wrong count is a hard error, so the count must be exact or zero.
// It counts in parentheses, since braces would count each element of a C array.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
template <class T, class... Members>
concept has_no_more_than =
    !requires { T{Members{}..., {}}; } && !requires { T{Members{}..., any_reference{}}; };

inline constexpr std::size_t most_named_members = 20;

/// Zero if it is not known.
template <class T, std::size_t... Position>
constexpr std::size_t count_members()
{
    constexpr std::size_t count = sizeof...(Position);
    if constexpr (count > most_named_members) {
        return 0;
    } else if constexpr (requires { T(any_member<T, Position>{}..., any_member<T, count>{}); }) {
        return count_members<T, Position..., count>();
    } else {
        return has_no_more_than<T, any_member<T, Position>...> ? count : 0;
    }
}
#pragma GCC diagnostic pop

#define ACT_BIND_MEMBERS(count, ...)                                                               \
    template <class T>                                                                             \
    constexpr auto member_addresses(const T& whole, std::integral_constant<std::size_t, count>)    \
    {                                                                                              \
        const auto& [__VA_ARGS__] = whole;                                                         \
        return                                                                                     \
            [](const auto&... each) { return std::tuple{std::addressof(each)...}; }(__VA_ARGS__);  \
    }
ACT_BIND_MEMBERS(1, a)
ACT_BIND_MEMBERS(2, a, b)
ACT_BIND_MEMBERS(3, a, b, c)
ACT_BIND_MEMBERS(4, a, b, c, d)
ACT_BIND_MEMBERS(5, a, b, c, d, e)
ACT_BIND_MEMBERS(6, a, b, c, d, e, f)
ACT_BIND_MEMBERS(7, a, b, c, d, e, f, g)
ACT_BIND_MEMBERS(8, a, b, c, d, e, f, g, h)
ACT_BIND_MEMBERS(9, a, b, c, d, e, f, g, h, i)
ACT_BIND_MEMBERS(10, a, b, c, d, e, f, g, h, i, j)
ACT_BIND_MEMBERS(11, a, b, c, d, e, f, g, h, i, j, k)
ACT_BIND_MEMBERS(12, a, b, c, d, e, f, g, h, i, j, k, l)
ACT_BIND_MEMBERS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
ACT_BIND_MEMBERS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
ACT_BIND_MEMBERS(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
ACT_BIND_MEMBERS(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
ACT_BIND_MEMBERS(17, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)
ACT_BIND_MEMBERS(18, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
ACT_BIND_MEMBERS(19, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s)
ACT_BIND_MEMBERS(20, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t)
#undef ACT_BIND_MEMBERS

/// Zero for a type whose members `member_addresses` cannot give.
template <class T>
constexpr std::size_t member_count()
{
    if constexpr (std::is_aggregate_v<T> && std::is_class_v<T> &&
                  !requires { std::tuple_size<T>::value; }) {
        return count_members<T>();
    } else {
        return 0;
    }
}

} // namespace act::detail
