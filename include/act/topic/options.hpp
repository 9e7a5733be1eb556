#pragma once

#include <act/core/timeout.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace act {

/// The pool of a topic of `act::buffer`.
struct buffer_settings {
    std::size_t max_size = 0;
    std::size_t blocks = 0;

    friend bool operator==(const buffer_settings&, const buffer_settings&) = default;
};

/// What a message does when it meets a subscriber's full queue.
enum class overflow : std::uint8_t {
    push_back,        ///< Its publisher waits, or is told `errc::overloaded`. Nothing is lost.
    overwrite_oldest, ///< It takes the place of the oldest in the queue.
    refuse_newest,    ///< This subscriber goes without it.
};

/// The same on every transport.
struct subscriber_options {
    static constexpr std::size_t max_queue_size = std::size_t{1} << 20;

    /// How many messages may wait for the handler.
    std::size_t queue_size = 1024;
    overflow when_full = overflow::push_back;
    /// A message that is older than this when its turn comes is dropped.
    timeout time_to_live = {};
    /// The pool that the topic must have. Unless set, any will do.
    buffer_settings buffers = {};
};

/// What the exporter of a topic allows to those in other processes.
struct export_options {
    /// Whether one that asks for `overflow::push_back` may hold up the publishers, and keep blocks
    /// from the pool. Otherwise it loses messages once it is far behind, and sees gaps.
    bool allow_push_back = false;
};

// g++ 12 can destroy an aggregate inside a co_await expression twice.
static_assert(std::is_trivially_copyable_v<subscriber_options>);

} // namespace act
