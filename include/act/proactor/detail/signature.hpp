#pragma once

#include <act/asio.hpp>
#include <act/core/event.hpp>
#include <act/proactor/default_token.hpp>

#include ACT_ASIO_HEADER(any_io_executor.hpp)
#include ACT_ASIO_HEADER(async_result.hpp)

#include <concepts>
#include <exception>
#include <system_error>
#include <tuple>
#include <type_traits>

// Only declared: a program that uses one has included it.
namespace ACT_ASIO_NAMESPACE {
namespace detail {
template <class Signature>
struct redirect_error_signature;

/// Asio would let the error through, and leave the variable that it was to go to at success.
template <class Result, class... Args>
struct redirect_error_signature<Result(act::error, Args...)> {
    static_assert(!std::is_void_v<Result>,
                  "act: give redirect_error to the operation itself, not to its deferred result");
    using type = Result(act::error, Args...);
};
} // namespace detail

class detached_t;
struct partial_as_tuple;
template <class Executor>
struct use_awaitable_t;
template <class Allocator>
class use_future_t;
#if ACT_ASIO_VERSION < 102400
namespace experimental {
template <class Token>
class as_tuple_t;
}
#else
template <class Token>
class as_tuple_t;
#endif
} // namespace ACT_ASIO_NAMESPACE

namespace act::detail {

#if ACT_ASIO_VERSION < 102400
using asio::experimental::as_tuple_t;
#else
using asio::as_tuple_t;
#endif

template <class... Values>
struct single_value {
    using type = std::tuple<Values...>;
};

template <>
struct single_value<> {
    using type = void;
};

template <class Value>
struct single_value<Value> {
    using type = Value;
};

/// A socket has no default constructor, but a closed one can stand in after an error.
template <class T>
concept io_object =
    !std::is_default_constructible_v<T> && std::is_constructible_v<T, const asio::any_io_executor&>;

template <class T>
using asio_argument = std::conditional_t<io_object<T>, T, event_value<T>>;

/// In a shape, stands for a `std::exception_ptr` that holds an `act::system_error`.
struct thrown_error {};

/// What an Asio handler is called with: an error in some form, then any values.
template <class Error, class... Values>
struct completion_shape {
    using error_type = Error;
    /// The `T` of the matching `event<T>`.
    using value_type = typename single_value<Values...>::type;
    using signature =
        void(std::conditional_t<std::is_same_v<Error, thrown_error>, std::exception_ptr, Error>,
             asio_argument<Values>...);
    static constexpr std::size_t value_count = sizeof...(Values);
};

template <class T>
concept error_code_type = std::derived_from<T, std::error_code> || std::same_as<T, asio_error_code>;

template <class... Args>
struct shape_of_arguments : completion_shape<asio_error_code, Args...> {
    static constexpr bool has_error = false;
};

template <class Error, class... Values>
    requires error_code_type<Error> || std::is_same_v<Error, std::exception_ptr>
struct shape_of_arguments<Error, Values...> : completion_shape<Error, Values...> {
    static constexpr bool has_error = true;
};

template <class... Args>
using shape_of = shape_of_arguments<std::decay_t<Args>...>;

/// A completion token that is its own handler.
template <class Token>
concept plain_callback =
    std::same_as<typename asio::async_result<Token, void(std::error_code)>::completion_handler_type,
                 Token>;

template <class Adapter>
struct token_inside : std::type_identity<default_token> {};

template <class Adapter>
    requires requires(Adapter adapter) { adapter.token_; }
struct token_inside<Adapter> : std::type_identity<decltype(Adapter::token_)> {};

/// The form in which a completion token takes an error, so that it gets the text wherever it can.
template <class Token>
struct error_form : std::conditional<plain_callback<Token>, act::error, asio_error_code> {};

template <class Executor>
struct error_form<asio::use_awaitable_t<Executor>> : std::type_identity<thrown_error> {};

template <class Allocator>
struct error_form<asio::use_future_t<Allocator>> : std::type_identity<thrown_error> {};

template <class Token>
struct error_form<as_tuple_t<Token>> : std::type_identity<act::error> {};

template <std::same_as<default_token> Token>
    requires(!std::same_as<Token, asio::use_awaitable_t<asio::any_io_executor>>)
struct error_form<Token> : std::type_identity<act::error> {};

template <>
struct error_form<asio::partial_as_tuple> : std::type_identity<act::error> {};

/// `cancel_after` and `cancel_at`, which wrap the default token if they are given none.
template <class Timed>
    requires requires(Timed timed) { timed.cancel_type_; }
struct error_form<Timed> : error_form<typename token_inside<Timed>::type> {};

/// `bind_executor` and its like pass the arguments on as they are.
template <class Binder>
    requires requires(Binder bound) {
        { bound.get() } -> std::same_as<typename Binder::target_type&>;
    }
struct error_form<Binder> : error_form<typename Binder::target_type> {};

/// How this library's own operations complete.
template <class T, class Error>
struct native_shape_with : completion_shape<Error, T> {};

template <class Error>
struct native_shape_with<void, Error> : completion_shape<Error> {};

template <class T, class Token>
using native_shape = native_shape_with<T, typename error_form<std::decay_t<Token>>::type>;

} // namespace act::detail
