// The work that every contender does: one thread publishes numbered messages as fast as it is let,
// and the subscribers, all on a second thread, check each. Nothing may be lost.
#pragma once

#include "harness/check.hpp"
#include "harness/trial.hpp"

#include <cstddef>
#include <cstdint>
#include <span>

namespace bench::topics {

struct stream {
    std::size_t size;
    /// How many bytes at each end of a message are written and checked: a multiple of `chunk`.
    std::size_t edge;
    std::size_t subscribers;
};

inline constexpr std::size_t chunk = 32;

// Out of line, so that all contenders run the same code.
void write_message(const stream& shape, std::uint64_t number, std::span<std::byte> bytes);
void check_message(const stream& shape, std::uint64_t number, std::span<const std::byte> bytes);

/// 64 bytes, by value.
void act_values(trial& run, const stream& shape);
void act_buffers(trial& run, const stream& shape);
/// Writes in place in a `zmq_msg_t`, which reaches the subscribers with no copy.
void zeromq(trial& run, const stream& shape);

} // namespace bench::topics
