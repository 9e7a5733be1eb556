#pragma once

#include <act/asio.hpp>
#include <act/core/detail/dispatcher.hpp>
#include <act/core/detail/mistakes.hpp>
#include <act/proactor/detail/signature.hpp>

#include ACT_ASIO_HEADER(async_result.hpp)

#include <concepts>
#include <type_traits>
#include <utility>

namespace act::detail {

template <class Handler, class Signature>
inline constexpr bool has_signature = false;

template <class Handler, class... Args>
inline constexpr bool has_signature<Handler, void(Args...)> = std::is_invocable_v<Handler, Args...>;

/// A completion token that is its own handler, but cannot be called as one.
template <class Token, class Signature>
concept wrong_callback = plain_callback<Token> && !has_signature<Token, Signature>;

template <class Callback, class Signature>
void refuse_callback()
{
    static_assert(allowed<Callback, Signature>,
                  "act: a plain callback takes (std::error_code, T), where T is the operation's "
                  "result; one that takes an act::event<T> goes in loop.by_index");
}

template <class Token>
inline constexpr bool never_suspends = plain_callback<Token>;

template <>
inline constexpr bool never_suspends<asio::detached_t> = true;

template <class Allocator>
inline constexpr bool never_suspends<asio::use_future_t<Allocator>> = true;

/// Call it after a start. Unless `Token` never suspends, a coroutine may be suspended now.
template <class Token>
void note_suspension([[maybe_unused]] dispatcher& loop) noexcept
{
    if constexpr (!never_suspends<std::decay_t<Token>>) {
        loop.on_suspension();
    }
}

/// `asio::async_initiate`, with one short compile error for a callback of the wrong type.
template <class Token, class Signature, class Initiation, class... Args>
auto initiate_checked([[maybe_unused]] Initiation&& initiation,
                      [[maybe_unused]] std::remove_reference_t<Token>& token,
                      [[maybe_unused]] Args&&... args)
{
    if constexpr (wrong_callback<std::decay_t<Token>, Signature>) {
        refuse_callback<Token, Signature>();
    } else {
        return asio::async_initiate<Token, Signature>(std::forward<Initiation>(initiation), token,
                                                      std::forward<Args>(args)...);
    }
}

} // namespace act::detail
