#pragma once

#include "harness/trial.hpp"

#include <cstddef>

namespace bench::calls {

// Each keeps `in_flight` echo calls going on one loopback connection until the trial ends.

void act_callbacks(trial& run, std::size_t in_flight);
void act_coroutines(trial& run, std::size_t in_flight);

void usual_asio(trial& run, std::size_t in_flight);
void batched_asio(trial& run, std::size_t in_flight);
void std_thread(trial& run, std::size_t in_flight);
void std_async(trial& run, std::size_t in_flight);
void zeromq(trial& run, std::size_t in_flight);

} // namespace bench::calls
