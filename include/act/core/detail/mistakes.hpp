#pragma once

// The usual mistakes with handlers and tickets, each as one compile error that names its cause.

#include <act/core/event.hpp>

#include <type_traits>

namespace act {

template <class T>
class operation;

namespace detail {

/// False, but not before a template is used with these types.
template <class...>
inline constexpr bool allowed = false;

template <class T>
inline constexpr bool is_operation = false;

template <class T>
inline constexpr bool is_operation<operation<T>> = true;

template <class Handler, class T>
concept handler_of = std::is_invocable_v<std::decay_t<Handler>&, event<T>> &&
                     std::is_constructible_v<std::decay_t<Handler>, Handler>;

/// Says why `Handler` is not a `handler_of<Result>`.
template <class Result, class Handler>
void refuse_handler()
{
    using stored = std::decay_t<Handler>;
    if constexpr (is_operation<stored>) {
        static_assert(
            allowed<Result, stored>,
            "act: by_pointer needs an act::operation<T>, where T is the operation's result");
    } else if constexpr (!std::is_invocable_v<stored&, event<Result>>) {
        static_assert(allowed<Result, stored>,
                      "act: the handler must take one act::event<T>, where T is the operation's "
                      "result; a queue, chain, combinator or blocking call needs that T too");
    } else {
        static_assert(allowed<Result, stored>,
                      "act: this handler cannot be copied: pass it, or its tag, with std::move");
    }
}

/// The parameter of an overload that is chosen only if no other fits.
struct anything {
    template <class T>
    anything(const T& /*ignored*/) noexcept
    {
    }
};

template <class Ticket>
void refuse_value()
{
    static_assert(allowed<Ticket>,
                  "act: a ticket<T> is completed with a T, and a ticket<void> with nothing");
}

template <class Ticket>
void refuse_unmoved_ticket()
{
    static_assert(
        allowed<Ticket>,
        "act: a ticket is used up, so write std::move(ticket).complete(...) or .fail(...); "
        "a lambda that has captured it must be mutable");
}

} // namespace detail
} // namespace act
