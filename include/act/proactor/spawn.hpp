#pragma once

#include <act/asio.hpp>
#include <act/proactor/detail/ticket_handler.hpp>
#include <act/proactor/initiator.hpp>

#include ACT_ASIO_HEADER(awaitable.hpp)
#include ACT_ASIO_HEADER(co_spawn.hpp)
#include ACT_ASIO_HEADER(post.hpp)

#include <concepts>
#include <exception>
#include <type_traits>
#include <utility>

namespace act {
namespace detail {

template <class T>
[[nodiscard]] asio::awaitable<T> as_awaitable(asio::awaitable<T> coroutine) noexcept
{
    return coroutine;
}

/// Its frame keeps the captures of `make`.
template <std::invocable Make>
[[nodiscard]] std::invoke_result_t<Make&> as_awaitable(Make make)
{
    co_return co_await make();
}

template <class T>
struct spawn_handler : std::type_identity<ticket_handler<std::exception_ptr, T>> {};

template <>
struct spawn_handler<void> : std::type_identity<ticket_handler<std::exception_ptr>> {};

class spawn_service {
public:
    explicit spawn_service(initiator loop) noexcept : loop_{std::move(loop)} {}

    // It is posted, so that no line of the coroutine runs inside the call that started it.
    template <class T>
    void operator()(ticket<T> work, asio::awaitable<T> coroutine) const
    {
        work.default_label("coroutine");
        work.hold();
        asio::post(loop_.get_executor(), [loop = loop_, work = std::move(work),
                                          coroutine = std::move(coroutine)]() mutable {
            if (work.stopped()) {
                return;
            }
            const std::shared_ptr<asio_scope> scope = asio_scope::make(loop);
            asio_scope::begin(scope, std::move(work));
            scope->adopt_awaited();
            asio::co_spawn(asio::any_io_executor{coroutine_executor{scope}}, std::move(coroutine),
                           typename spawn_handler<T>::type{scope});
        });
    }

private:
    initiator loop_;
};

/// The members of `chosen` that are set, and otherwise those of `others`.
[[nodiscard]] inline options merge(const options& chosen, const options& others) noexcept
{
    return {chosen.timeout.is_set() ? chosen.timeout : others.timeout,
            chosen.parent ? chosen.parent : others.parent,
            chosen.group.get() != nullptr ? chosen.group : others.group,
            chosen.label ? chosen.label : others.label};
}

template <class Token>
[[nodiscard]] auto add_options(const initiator& loop, const options& chosen, Token token)
{
    return loop.with(chosen, std::move(token));
}

template <class Token>
[[nodiscard]] with_options<Token> add_options(const initiator& /*loop*/, const options& chosen,
                                              with_options<Token> token)
{
    token.options = merge(chosen, token.options);
    return token;
}

template <class Target>
[[nodiscard]] tag<Target> add_options(const initiator& /*loop*/, const options& chosen,
                                      tag<Target> token)
{
    const initiator& loop = token.loop();
    const options merged = merge(chosen, token.options());
    return {loop, std::move(token).target(), merged};
}

} // namespace detail

/// Runs a coroutine on `loop` as one operation. What it awaits is a child of that operation, so it
/// has the deadline, the cancellation and the trace with nothing passed by hand.
///
/// `coroutine` is an `asio::awaitable<T>`, or a callable that returns one and is kept until that
/// ends. Pass a lambda that captures without calling it, or its captures would die first.
///
/// Signature: `void(std::error_code, T)`. An exception arrives as `to_error` makes it.
/// Cancellation: the coroutine gets a terminal cancellation, and the handler waits for it to end.
/// Once its group or its proactor is destroyed, it is never resumed.
template <class Coroutine, class Token = default_token>
auto spawn(const initiator& loop, const options& chosen, Coroutine&& coroutine, Token&& token = {})
{
    detail::require_await_safe_callable<Token, Coroutine>();
    auto body = detail::as_awaitable(std::forward<Coroutine>(coroutine));
    using result = typename decltype(body)::value_type;
    static_assert(std::is_void_v<result> || std::is_default_constructible_v<result>,
                  "act: a spawned coroutine's result needs a default constructor: return a "
                  "std::optional");
    return loop.async<result, terminal_only>(
        detail::add_options(loop, chosen, std::forward<Token>(token)), detail::spawn_service{loop},
        std::move(body));
}

/// The token of the call or the `spawn` that this coroutine works for, or the null token. It is the
/// parent for what the coroutine starts with a tag or a callback.
[[nodiscard]] asio::awaitable<token> this_operation();

} // namespace act
