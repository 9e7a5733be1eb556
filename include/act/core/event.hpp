#pragma once

#include <act/core/error.hpp>
#include <act/core/token.hpp>

#include <cstdint>
#include <optional>
#include <type_traits>

namespace act {

/// The type of `event<T>::value`: an optional only where an error could not leave a `T{}` there.
template <class T>
using event_value = std::conditional_t<std::is_default_constructible_v<T>, T, std::optional<T>>;

/// What a handler receives.
template <class T>
struct event {
    /// The token that the operation started with.
    act::token token = {};
    act::error error = {};
    /// The result. After an error, the partial result if the service gave one.
    event_value<T> value = event_value<T>();
    /// True for each item of a repeating operation; false for the one final event.
    bool more = false;
    /// What the service last gave to `ticket.annotate`.
    std::uint32_t annotation = 0;
};

template <>
struct event<void> {
    act::token token = {};
    act::error error = {};
    bool more = false;
    std::uint32_t annotation = 0;
};

} // namespace act
