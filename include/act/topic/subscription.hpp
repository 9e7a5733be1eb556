#pragma once

#include <act/proactor/initiator.hpp>
#include <act/topic/message.hpp>
#include <act/topic/options.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <typeinfo>

namespace act {

/// What a topic carries, or what a subscriber expects of it.
struct topic_description {
    std::string type;
    buffer_settings buffers = {};
    /// Null if it comes from another process. Within one, two types can share a name.
    const std::type_info* local_type = nullptr;

    template <class T>
    [[nodiscard]] static topic_description of(const buffer_settings& buffers)
    {
        return {topic_type_name<T>(), buffers, &typeid(T)};
    }
};

namespace detail {

/// What a subscriber shares with its subscriptions. Any thread reads the counts.
struct subscriber_state {
    subscriber_state(initiator on, std::string name, const subscriber_options& chosen) noexcept
        : loop{std::move(on)}, topic{std::move(name)}, options{chosen}
    {
    }

    initiator loop;
    std::string topic;
    subscriber_options options;

    std::atomic<std::size_t> ready = 0;
    // The loop writes these, and publishers the rest.
    alignas(64) std::atomic<std::uint64_t> received = 0;
    std::atomic<std::uint64_t> expired = 0;
    alignas(64) std::atomic<std::uint64_t> overwritten = 0;
    std::atomic<std::uint64_t> refused = 0;
    std::atomic<std::uint64_t> lost = 0;
};

} // namespace detail

/// A subscription that is starting: what a transport is given, on the subscriber's loop. One that
/// brings messages from another process makes an `act::inlet` of it.
template <class T>
struct subscription {
    std::shared_ptr<detail::subscriber_state> subscriber;
    ticket<message<T>> work;
};

} // namespace act
