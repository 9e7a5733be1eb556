#pragma once

#include <act/core/event.hpp>

#include <asio/any_io_executor.hpp>

#include <exception>
#include <system_error>
#include <tuple>
#include <type_traits>

namespace act::detail {

template <class... Values>
struct bundle {
    using type = std::tuple<Values...>;
};

template <>
struct bundle<> {
    using type = void;
};

template <class Value>
struct bundle<Value> {
    using type = Value;
};

/// A socket has no default constructor, but a closed one can stand in after an error.
template <class T>
concept io_object =
    !std::is_default_constructible_v<T> && std::is_constructible_v<T, const asio::any_io_executor&>;

template <class T>
using asio_argument = std::conditional_t<io_object<T>, T, event_value<T>>;

/// What an Asio handler is called with: an `error_code` or an `exception_ptr`, then any values.
template <class Error, class... Values>
struct completion_shape {
    using error_type = Error;
    /// The `T` of the matching `event<T>`.
    using value_type = typename bundle<Values...>::type;
    using signature = void(Error, asio_argument<Values>...);
    static constexpr std::size_t value_count = sizeof...(Values);
};

template <class... Args>
struct shape_of_arguments : completion_shape<std::error_code, Args...> {
    static constexpr bool has_error = false;
};

template <class Error, class... Values>
    requires std::is_same_v<Error, std::error_code> || std::is_same_v<Error, std::exception_ptr>
struct shape_of_arguments<Error, Values...> : completion_shape<Error, Values...> {
    static constexpr bool has_error = true;
};

template <class... Args>
using shape_of = shape_of_arguments<std::decay_t<Args>...>;

/// How this library's own operations complete.
template <class T>
struct native_shape : completion_shape<std::error_code, T> {};

template <>
struct native_shape<void> : completion_shape<std::error_code> {};

} // namespace act::detail
