#pragma once

// A subscription on the wire: one call, whose first item describes the topic, and whose other items
// are messages. Its result is the gap after the last message.

#include <act/rpc/topic_encoding.hpp>
#include <act/topic/subscription.hpp>

#include <cstdint>
#include <tuple>

namespace act::rpc::detail::topic_wire {

/// The gap before it, its time of publication, and its data.
template <class T>
using item = std::tuple<std::uint64_t, std::int64_t, T>;

/// Machines share no monotonic clock, so a time travels as nanoseconds of Unix time. Zero is "not
/// set".
[[nodiscard]] std::int64_t encode_time(const initiator& loop, time_point published);
[[nodiscard]] time_point decode_time(const initiator& loop, std::int64_t published);

} // namespace act::rpc::detail::topic_wire
