#pragma once

#include <act/core/timeout.hpp>

#include <concepts>
#include <cstdint>
#include <string>
#include <typeinfo>

namespace act {

/// What a topic can carry. Each subscriber gets its own copy.
template <class T>
concept topic_data = std::semiregular<T>;

/// The value of a subscription's events.
template <class T>
struct message {
    T data = T();
    /// The gap: how many messages this subscriber lost right before this one. The final event of a
    /// topic that closed has those lost after the last.
    std::uint64_t missed = 0;
    /// When it entered the topic. Set only for a subscriber that has a time to live.
    time_point published = {};
};

namespace detail {
[[nodiscard]] std::string readable_name(const std::type_info& type);
}

/// The name by which processes compare their types. Specialise it where their C++ names differ.
template <class T>
[[nodiscard]] std::string topic_type_name()
{
    return detail::readable_name(typeid(T));
}

} // namespace act
