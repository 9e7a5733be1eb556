#pragma once

// What a callable's parameters and result mean in a method, and which of them are allowed.

#include <act/asio.hpp>
#include <act/proactor/tags.hpp>
#include <act/rpc/detail/call_params.hpp>
#include <act/rpc/method.hpp>
#include <act/rpc/request.hpp>
#include <act/rpc/streams.hpp>

#include ACT_ASIO_HEADER(awaitable.hpp)

#include <concepts>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace act::rpc::detail {

template <class Param>
concept ticket_param = act::detail::instance_of<Param, ticket>;

template <class Param>
concept request_param = std::same_as<std::remove_cvref_t<Param>, request>;

template <class Param>
concept reader_param = act::detail::instance_of<Param, stream_reader>;

template <class Param>
concept writer_param = act::detail::instance_of<Param, stream_writer>;

template <class Param>
concept stream_param = reader_param<Param> || writer_param<Param>;

template <class Param>
concept wire_param = !ticket_param<Param> && !request_param<Param> && !stream_param<Param>;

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
    static constexpr std::size_t readers = (std::size_t{reader_param<Params>} + ... + 0);
    static constexpr std::size_t writers = (std::size_t{writer_param<Params>} + ... + 0);
    static constexpr bool can_read =
        readers == 0 || (readers == 1 && (ticket_count<Params...> != 0 || is_awaitable<Result>));
    static constexpr bool can_write =
        writers == 0 || (writers == 1 && std::is_same_v<Result, asio::awaitable<void>>);
    static constexpr bool hold = can_read && can_write && answers_once && finds_arguments &&
                                 takes_temporaries && reads_arguments;

    static void require()
    {
        static_assert(answers_once,
                      "act: a method that answers through a ticket takes one, and returns void");
        static_assert(can_read, "act: a method takes one stream_reader, and must then be a "
                                "coroutine or answer through a ticket");
        static_assert(can_write, "act: a method takes one stream_writer, and must then be a "
                                 "coroutine that returns asio::awaitable<void>");
        static_assert(finds_arguments,
                      "act: a catch-all method finds its arguments in a const act::rpc::request&");
        static_assert(takes_temporaries,
                      "act: a method takes its ticket and arguments by value, const& or &&, not &");
        (require_serialisable_param<Params, ticket_count<Params...> != 0>(), ...);
        require_serialisable_result<Result>();
    }
};

/// A callable may have a view where its declaration has a type that owns the bytes.
template <class T>
struct owning : std::conditional<text_type<T>, std::string, T> {};

template <class T>
using owning_t = typename owning<std::remove_cvref_t<T>>::type;

template <byte_type Byte>
struct owning<std::span<const Byte>> : std::type_identity<std::vector<Byte>> {};

template <>
struct owning<value_view> : std::type_identity<value> {};

template <class T>
struct owning<std::optional<T>> : std::type_identity<std::optional<owning_t<T>>> {};

/// The arguments among `Params`, as a `type_list`.
template <class Found, class... Params>
struct wire_types : std::type_identity<Found> {};

template <class... Found, class First, class... Rest>
struct wire_types<type_list<Found...>, First, Rest...>
    : wire_types<std::conditional_t<wire_param<First>, type_list<Found..., owning_t<First>>,
                                    type_list<Found...>>,
                 Rest...> {};

/// How many arguments a caller must send.
template <class... Params>
inline constexpr std::size_t required_count =
    count_required(typename wire_types<type_list<>, Params...>::type{});

/// What the caller gets, from any of the three forms.
template <class Result, class... Params>
struct answer_of : owning<std::remove_cvref_t<Result>> {};

template <class T>
struct answer_of<asio::awaitable<T>> : answer_of<T> {};

template <class Result, class First, class... Rest>
struct answer_of<Result, First, Rest...> : answer_of<Result, Rest...> {};

template <class Result, ticket_param First, class... Rest>
struct answer_of<Result, First, Rest...>
    : answer_of<typename std::remove_cvref_t<First>::value_type> {};

template <class Result, writer_param First, class... Rest>
struct answer_of<Result, First, Rest...>
    : std::type_identity<stream<typename std::remove_cvref_t<First>::item_type>> {};

/// What comes before the arguments in a declaration: the caller's stream, if `Params` read one.
template <class... Params>
struct stream_read_by : std::type_identity<type_list<>> {};

template <class First, class... Rest>
struct stream_read_by<First, Rest...> : stream_read_by<Rest...> {};

template <reader_param First, class... Rest>
struct stream_read_by<First, Rest...>
    : std::type_identity<type_list<stream<typename std::remove_cvref_t<First>::item_type>>> {};

template <class Signature>
struct declaration_rules;

template <class Result, class... Args>
struct declaration_rules<Result(Args...)> {
    using result = owning_t<Result>;
    using arguments = type_list<owning_t<Args>...>;
};

/// A callable that breaks the rules of every method gets only the error for that.
template <class Signature, class Result, class... Params>
constexpr void require_declared(std::type_identity<std::function<Result(Params...)>> /*callable*/)
{
    if constexpr (method_rules<std::function<Result(Params...)>, false>::hold) {
        using declared = declaration_rules<Signature>;
        constexpr bool has_arguments = std::is_same_v<
            typename declared::arguments,
            typename wire_types<typename stream_read_by<Params...>::type, Params...>::type>;
        using answer = typename answer_of<Result, Params...>::type;
        // A ticket streams with `emit`.
        constexpr bool has_result = std::is_same_v<typename declared::result, answer> ||
                                    (ticket_count<Params...> != 0 &&
                                     std::is_same_v<typename declared::result, stream<answer>>);
        static_assert(has_arguments,
                      "act: the callable must take the arguments that its method declares");
        static_assert(has_result || !has_arguments,
                      "act: the callable must answer with the result that its method declares");
    }
}

} // namespace act::rpc::detail
