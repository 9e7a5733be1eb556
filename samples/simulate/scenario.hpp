#pragma once

#include "tally.hpp"

#include <cstdint>

namespace simulation {

/// Plays one seed from start to end. A breach of the promise ends the program.
void play(std::uint64_t seed, tally& counts, bool verbose);

} // namespace simulation
