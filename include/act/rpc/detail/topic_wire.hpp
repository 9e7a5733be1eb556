#pragma once

// A subscription on the wire: one call, whose first item describes the topic, and whose other items
// are messages. Its result is the gap after the last message.

#include <act/rpc/topic_encoding.hpp>
#include <act/topic/subscription.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

namespace act::rpc::detail::topic_wire {

inline constexpr std::string_view method = "topics.subscribe";

/// Queue size, policy, and time to live in nanoseconds.
using queue_options = std::tuple<std::size_t, std::uint8_t, std::optional<std::int64_t>>;
/// Type name, largest buffer and number of blocks.
using description = std::tuple<std::string, std::size_t, std::size_t>;
/// The gap before it, its time of publication, and its data.
template <class T>
using item = std::tuple<std::uint64_t, std::int64_t, T>;

[[nodiscard]] queue_options encode(const subscriber_options& chosen);
[[nodiscard]] subscriber_options decode(const queue_options& chosen);
[[nodiscard]] description encode(const topic_description& topic);
[[nodiscard]] topic_description decode(const description& topic);

/// Machines share no monotonic clock, so a time travels as nanoseconds of Unix time. Zero is "not
/// set".
[[nodiscard]] std::int64_t encode_time(const initiator& loop, time_point published);
[[nodiscard]] time_point decode_time(const initiator& loop, std::int64_t published);

} // namespace act::rpc::detail::topic_wire
