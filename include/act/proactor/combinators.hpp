#pragma once

// Operations that are made of child operations. What they have in common:
//
// `start(std::size_t index, child_tag<T>)` moves the tag into one operation, this library's or
// Asio's, before it returns. That child's result must convert to `T`, where no result is a
// `std::monostate`; any will do if `T` is void. If `start` throws, the whole fails with that error.
//
// Children inherit the deadline, and are cancelled with the whole. The handler runs only once
// every child has ended, so they may use the caller's buffers and sockets. Loop only.
//
// Cancellation: terminal only, since a child may be a remote call.

#include <act/proactor/attempt_policies.hpp>
#include <act/proactor/detail/await_safety.hpp>
#include <act/proactor/detail/typed_combinator.hpp>

#include <concepts>
#include <cstddef>
#include <utility>
#include <vector>

namespace act {

template <class T>
using child_tag = tag<detail::child_handler<T>>;

template <class Start, class T>
concept child_starter = std::invocable<std::decay_t<Start>&, std::size_t, child_tag<T>>;

/// Starts `count` children at once, and waits for them all, even if some fail.
///
/// Signature: `void(std::error_code, std::vector<event<T>>)`: the earliest failure, if any, and
/// each child's event at its index.
template <class T, child_starter<T> Start, class Token = default_token>
auto async_all(const initiator& loop, std::size_t count, Start&& start, Token&& token = {})
{
    detail::require_await_safe_callable<Token, Start>();
    return detail::async_combine<detail::all_events_combinator<T, std::vector<event<T>>>>(
        loop, detail::combinator_plan::all(count), std::forward<Start>(start),
        std::forward<Token>(token));
}

template <class T>
struct race_result {
    /// The child that ended first.
    std::size_t winner = 0;
    /// Each child's event at its index. A loser may have finished too, and read or written bytes.
    std::vector<event<T>> events;
};

/// Starts `count` children at once. The first to end, well or badly, cancels the rest.
///
/// Signature: `void(std::error_code, race_result<T>)`, with the winner's error.
template <class T, child_starter<T> Start, class Token = default_token>
auto async_first(const initiator& loop, std::size_t count, Start&& start, Token&& token = {})
{
    detail::require_await_safe_callable<Token, Start>();
    return detail::async_combine<detail::all_events_combinator<T, race_result<T>>>(
        loop, detail::combinator_plan::first(count), std::forward<Start>(start),
        std::forward<Token>(token));
}

/// Makes attempts one after another, with growing pauses, until one succeeds. It gives up at once
/// if the next pause would reach the deadline.
///
/// Signature: `void(std::error_code, T)`, as from the last attempt.
template <class T, child_starter<T> Start, class Token = default_token>
auto async_retry(const initiator& loop, const retry_policy& policy, Start&& start,
                 Token&& token = {})
{
    detail::require_await_safe_callable<Token, Start>();
    return detail::async_combine<detail::one_result_combinator<T>>(
        loop, detail::combinator_plan::retry(policy), std::forward<Start>(start),
        std::forward<Token>(token));
}

/// Adds an attempt whenever the latest is slow or one fails. The first success cancels the rest,
/// and any later one is dropped, so the attempts must be safe to repeat.
///
/// Signature: `void(std::error_code, T)`: the first success, or else the last failure.
template <class T, child_starter<T> Start, class Token = default_token>
auto async_hedge(const initiator& loop, const hedge_policy& policy, Start&& start,
                 Token&& token = {})
{
    detail::require_await_safe_callable<Token, Start>();
    return detail::async_combine<detail::one_result_combinator<T>>(
        loop, detail::combinator_plan::hedge(policy), std::forward<Start>(start),
        std::forward<Token>(token));
}

} // namespace act
