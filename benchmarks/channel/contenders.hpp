#pragma once

#include "harness/trial.hpp"

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace bench::channel {

inline constexpr std::chrono::seconds deadline{30};

// Each keeps `in_flight` commands `INCR n` going on one connection to a fresh Redis, with a
// deadline on each, and checks that every caller gets its own number.

void act_channel(trial& run, std::uint16_t port, std::size_t in_flight);
void usual_asio(trial& run, std::uint16_t port, std::size_t in_flight);
void batched_asio(trial& run, std::uint16_t port, std::size_t in_flight);

} // namespace bench::channel
