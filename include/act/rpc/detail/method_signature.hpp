#pragma once

// What a callable's parameters and result mean in a method, and which of them are allowed.

#include <act/asio.hpp>
#include <act/proactor/tags.hpp>
#include <act/rpc/request.hpp>

#include ACT_ASIO_HEADER(awaitable.hpp)

#include <concepts>
#include <cstddef>
#include <functional>
#include <type_traits>
#include <utility>

namespace act::rpc::detail {

template <class Param>
concept ticket_param = act::detail::instance_of<Param, ticket>;

template <class Param>
concept request_param = std::same_as<std::remove_cvref_t<Param>, request>;

template <class Param>
concept wire_param = !ticket_param<Param> && !request_param<Param>;

template <class Result>
inline constexpr bool is_awaitable = false;

template <class T>
inline constexpr bool is_awaitable<asio::awaitable<T>> = true;

template <class... Params>
inline constexpr std::size_t ticket_count = (std::size_t{ticket_param<Params>} + ... + 0);

template <class... Params>
inline constexpr std::size_t wire_count = (std::size_t{wire_param<Params>} + ... + 0);

/// A ticket may be kept for longer than the request's bytes are, and the arguments with it.
template <class Param, bool HasTicket>
void require_serialisable_param()
{
    using type = std::remove_cvref_t<Param>;
    if constexpr (ticket_param<Param>) {
        require_packable_later<typename type::value_type>();
    } else if constexpr (wire_param<Param>) {
        require_readable<type>();
        if constexpr (HasTicket && readable<type>) {
            enforce<owned_argument, type>();
        }
    }
}

template <class Result>
void require_serialisable_result()
{
    if constexpr (is_awaitable<Result>) {
        require_packable_later<typename Result::value_type>();
    } else {
        require_packable<Result>();
    }
}

template <class Function>
concept has_fixed_params = requires(Function function) { std::function{std::move(function)}; };

template <class Function>
using signature_of = decltype(std::function{std::declval<Function>()});

/// The rules of a method, each with its own compile error.
template <class Signature, bool TakesAnyParams>
struct method_rules;

template <class Result, class... Params, bool TakesAnyParams>
struct method_rules<std::function<Result(Params...)>, TakesAnyParams> {
    static constexpr bool answers_once =
        ticket_count<Params...> == 0 || (ticket_count<Params...> == 1 && std::is_void_v<Result>);
    static constexpr bool finds_arguments = !TakesAnyParams || wire_count<Params...> == 0;
    static constexpr bool takes_temporaries =
        (std::is_convertible_v<std::remove_cvref_t<Params>, Params> && ...);
    static constexpr bool reads_arguments =
        ((!wire_param<Params> || readable<std::remove_cvref_t<Params>>) && ...);
    static constexpr bool hold =
        answers_once && finds_arguments && takes_temporaries && reads_arguments;

    static void require()
    {
        static_assert(answers_once,
                      "act: a method that answers through a ticket takes one, and returns void");
        static_assert(finds_arguments,
                      "act: a catch-all method finds its arguments in a const act::rpc::request&");
        static_assert(takes_temporaries,
                      "act: a method takes its ticket and arguments by value, const& or &&, not &");
        (require_serialisable_param<Params, ticket_count<Params...> != 0>(), ...);
        require_serialisable_result<Result>();
    }
};

} // namespace act::rpc::detail
