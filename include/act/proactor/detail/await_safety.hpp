#pragma once

// g++ before 13 miscompiles an aggregate or a lambda that is built inside a co_await expression: it
// destroys each member twice (GCC bugs 106188 and 107288). No library can undo that, so on those
// compilers an operation refuses an argument that may have been built so.
//
// A function cannot tell a temporary from `std::move(name)`, nor `std::tuple{order{...}}` from
// `std::tuple{name}`, so it refuses those too. A name, `std::tie` and `act::moved` always pass.

#include <act/proactor/moved.hpp>

#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

namespace act::detail {

#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 13
inline constexpr bool await_destroys_twice = true;
#else
inline constexpr bool await_destroys_twice = false;
#endif

/// Only a type's name shows that it is a lambda, or that a token lies under any number of adapters.
template <class T>
constexpr bool name_has(std::string_view part)
{
    const std::string_view name = __PRETTY_FUNCTION__;
    for (std::size_t at = 0; at + part.size() <= name.size(); ++at) {
        if (name[at] == part.front() && name.substr(at, part.size()) == part) {
            return true;
        }
    }
    return false;
}

/// `asio::experimental::deferred`, of the older Asio, cannot be awaited. An adapter that is
/// given no token, such as a bare `as_tuple`, is called "partial" and wraps the default one.
template <class T>
concept names_awaitable_token =
    name_has<T>("asio::use_awaitable_t") || name_has<T>("asio::deferred_t") ||
    name_has<T>("::use_coro_t") || name_has<T>("asio::partial_");

template <class T>
concept closure = !std::is_move_assignable_v<T> && name_has<T>("<lambda");

template <class T>
inline constexpr bool is_fragile =
    !std::is_trivially_destructible_v<T> && (std::is_aggregate_v<T> || closure<T>);

/// `Given` is as a forwarding reference has it, so an lvalue reference means a name.
template <class Given>
concept may_be_destroyed_twice =
    !std::is_lvalue_reference_v<Given> && is_fragile<std::remove_cvref_t<Given>>;

template <class... Parts>
inline constexpr bool is_fragile<std::tuple<Parts...>> = (may_be_destroyed_twice<Parts> || ...);

template <class... Parts>
inline constexpr bool is_fragile<std::variant<Parts...>> = is_fragile<std::tuple<Parts...>>;

template <class First, class Second>
inline constexpr bool is_fragile<std::pair<First, Second>> = is_fragile<std::tuple<First, Second>>;

template <class T>
inline constexpr bool is_fragile<std::optional<T>> = may_be_destroyed_twice<T>;

template <class Function>
inline constexpr bool is_fragile<moved_function<Function>> = false;

template <class Token, class... Given>
concept unsafe_to_await =
    await_destroys_twice && (may_be_destroyed_twice<Given> || ...) && names_awaitable_token<Token>;

/// Call it first in an operation, with the types that its forwarding references deduced.
template <class Token, class... Given>
constexpr void require_await_safe()
{
    static_assert(!unsafe_to_await<Token, Given...>,
                  "act: g++ 12 destroys a temporary lambda or struct in a co_await twice: name it "
                  "on the line before, and pass the name, std::tie(name) or act::moved(lambda)");
}

/// The same for a callable. A lambda's name includes the function that it was written in. If that
/// takes the token, it is a service's own `async_` function, and has no co_await around this call.
template <class Token, class Service, class... Args>
constexpr void require_await_safe_callable()
{
    if constexpr (unsafe_to_await<Token, Service, Args...>) {
        // A socket whose default token is awaitable names that token too.
        if constexpr (!names_awaitable_token<Service> ||
                      name_has<Service>("executor_with_default")) {
            require_await_safe<Token, Service, Args...>();
        }
    }
}

} // namespace act::detail
