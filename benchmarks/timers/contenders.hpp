#pragma once

#include "harness/trial.hpp"

#include <chrono>
#include <cstddef>

namespace bench::timers {

inline constexpr std::chrono::milliseconds soon{1};
inline constexpr std::chrono::milliseconds distant{60'000};

/// How many timers are reset before the loop gets to run their handlers.
inline constexpr std::size_t resets_per_turn = 256;

// Each keeps `count` timers that are due soon, and sets each again when it fires.

void act_firing(trial& run, std::size_t count);
void asio_firing(trial& run, std::size_t count);
void libuv_firing(trial& run, std::size_t count);

// Each keeps `count` distant timers, and cancels and sets them in turn, as idle timeouts are.

void act_resetting(trial& run, std::size_t count);
void asio_resetting(trial& run, std::size_t count);
void libuv_resetting(trial& run, std::size_t count);

/// Calls `reset(index)` round and round, and `poll()` now and then, until the trial ends.
template <class Reset, class Poll>
void reset_in_turn(trial& run, std::size_t count, Reset reset, Poll poll)
{
    run.warm_up_for(2 * count);
    std::size_t next = 0;
    do {
        for (std::size_t n = 0; n < resets_per_turn; ++n) {
            reset(next);
            next = next + 1 == count ? 0 : next + 1;
        }
        poll();
    } while (run.count(resets_per_turn));
}

} // namespace bench::timers
