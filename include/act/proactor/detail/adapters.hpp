#pragma once

// These adapters do not work outside `loop.with`, so the two are swapped. `as_tuple`
// and `redirect_error` would take Asio's bare cancel for the error. `bind_executor` and
// `bind_cancellation_slot` would replace the group's gate and the deadline's slot.

#include <act/asio.hpp>
#include <act/proactor/detail/signature.hpp>
#include <act/proactor/tags.hpp>

#include ACT_ASIO_HEADER(bind_cancellation_slot.hpp)
#include ACT_ASIO_HEADER(bind_executor.hpp)

#include <type_traits>
#include <utility>

namespace ACT_ASIO_NAMESPACE {
template <class Token>
class redirect_error_t;
}

namespace act::detail {

template <class Token>
[[nodiscard]] with_options<as_tuple_t<Token>>
options_outermost(as_tuple_t<with_options<Token>> given)
{
    return {*given.token_.loop, given.token_.options,
            as_tuple_t<Token>{std::move(given.token_.token)}};
}

template <class Token>
[[nodiscard]] with_options<asio::redirect_error_t<Token>>
options_outermost(asio::redirect_error_t<with_options<Token>> given)
{
    return {*given.token_.loop, given.token_.options,
            asio::redirect_error_t<Token>{std::move(given.token_.token), given.ec_}};
}

template <class Token, class Executor>
[[nodiscard]] with_options<asio::executor_binder<Token, Executor>>
options_outermost(asio::executor_binder<with_options<Token>, Executor> given)
{
    return {*given.get().loop, given.get().options,
            asio::bind_executor(given.get_executor(), std::move(given.get().token))};
}

template <class Token, class Slot>
[[nodiscard]] with_options<asio::cancellation_slot_binder<Token, Slot>>
options_outermost(asio::cancellation_slot_binder<with_options<Token>, Slot> given)
{
    return {
        *given.get().loop, given.get().options,
        asio::bind_cancellation_slot(given.get_cancellation_slot(), std::move(given.get().token))};
}

template <class Token>
concept adapts_options = requires(Token&& token) { options_outermost(std::forward<Token>(token)); };

/// The `async_result` of such an adapter.
template <class Signature>
struct with_options_outermost {
    template <class Initiation, class Token, class... InitArgs>
    static auto initiate(Initiation&& initiation, Token&& token, InitArgs&&... init_args)
    {
        auto swapped = options_outermost(std::forward<Token>(token));
        return asio::async_initiate<decltype(swapped), Signature>(
            std::forward<Initiation>(initiation), swapped, std::forward<InitArgs>(init_args)...);
    }
};

/// The `async_result` of a tag inside `bind_executor` or `bind_cancellation_slot`.
struct bound_tag {
    template <class Initiation, class Token, class... InitArgs>
    static token initiate(Initiation&& /*initiation*/, Token&& /*token*/, InitArgs&&... /*args*/)
    {
        static_assert(allowed<Token>,
                      "act: a tag runs on its loop, and is cancelled by its token; to bind an "
                      "executor or a slot, write loop.with(options, callback)");
        return {};
    }
};

} // namespace act::detail
