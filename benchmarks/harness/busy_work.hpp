#pragma once

#include <cstdint>

namespace bench {

/// Work of a known cost: each step is a shift and a multiplication that wait for the last.
inline std::uint64_t busy_work(std::uint64_t seed, std::uint32_t steps)
{
    std::uint64_t mixed = seed;
    for (std::uint32_t step = 0; step < steps; ++step) {
        mixed = (mixed ^ (mixed >> 31)) * 0x9e3779b97f4a7c15;
    }
    return mixed;
}

} // namespace bench
