#pragma once

#include "harness/results.hpp"
#include "harness/suite.hpp"

#include <cstddef>
#include <vector>

namespace bench {

struct schedule {
    std::size_t rounds;
    seconds length; ///< Of one contender's measured span in one round.
};

/// Runs every contender once in each round, so that a machine's drift falls on all alike.
/// Shows its progress if standard error is a terminal. Gives one result for each aspect.
std::vector<case_result> run_interleaved(const benchmark_case& subject, schedule plan);

} // namespace bench
