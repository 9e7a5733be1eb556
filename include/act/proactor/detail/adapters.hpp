#pragma once

// `as_tuple` and `redirect_error` take the error before the token inside them sees it. Round
// `loop.with`, they would take Asio's bare cancel, so the options are moved outside them.

#include <act/proactor/detail/signature.hpp>
#include <act/proactor/tags.hpp>

#include <type_traits>
#include <utility>

namespace asio {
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

template <class Token>
concept adapts_options = requires(Token&& token) { options_outermost(std::forward<Token>(token)); };

/// The `async_result` of such an adapter.
template <class Signature>
struct with_options_outermost {
    template <class Initiation, class Token, class... InitArgs>
    static auto initiate(Initiation&& initiation, Token&& token, InitArgs&&... init_args)
    {
        auto turned = options_outermost(std::forward<Token>(token));
        return asio::async_initiate<decltype(turned), Signature>(
            std::forward<Initiation>(initiation), turned, std::forward<InitArgs>(init_args)...);
    }
};

} // namespace act::detail
