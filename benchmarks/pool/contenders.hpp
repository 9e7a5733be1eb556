#pragma once

#include "harness/busy_work.hpp"
#include "harness/trial.hpp"

#include <cstddef>
#include <cstdint>

namespace bench::pool {

struct load {
    std::size_t in_flight;
    /// How long a job takes, in steps of `busy_work`.
    unsigned steps;
};

/// The job. The low half of its result is its number, which the loop checks.
inline std::uint64_t compute(std::uint64_t number, unsigned steps)
{
    return (busy_work(number, steps) << 32) | static_cast<std::uint32_t>(number);
}

inline bool is_result_of(std::uint64_t result, std::uint64_t number)
{
    return static_cast<std::uint32_t>(result) == static_cast<std::uint32_t>(number);
}

// Each sends jobs to a pool and takes their results on the calling thread, until the trial ends.

void act_pool(trial& run, load shape);
/// Zero threads means Asio's default.
void asio_pool(trial& run, load shape, std::size_t threads);
void libuv_pool(trial& run, load shape);

} // namespace bench::pool
