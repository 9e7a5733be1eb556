#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

namespace bench::dispatch {

/// How many operations wait, and the order in which their lanes are completed, over and over.
struct completion_order {
    std::size_t pending;
    std::vector<std::uint32_t> lanes;
};

/// The oldest ends first.
inline completion_order in_order(std::size_t pending)
{
    std::vector<std::uint32_t> lanes(pending);
    std::iota(lanes.begin(), lanes.end(), 0U);
    return {.pending = pending, .lanes = lanes};
}

/// Random, but the same for every contender.
inline completion_order at_random(std::size_t pending)
{
    // One shuffle, repeated, would always end the oldest operation from its second pass on.
    constexpr std::size_t shuffles = 4;
    completion_order order{.pending = pending, .lanes = {}};
    auto pass = in_order(pending).lanes;
    std::mt19937_64 random{pending};
    for (std::size_t i = 0; i < shuffles; ++i) {
        std::ranges::shuffle(pass, random);
        order.lanes.insert(order.lanes.end(), pass.begin(), pass.end());
    }
    return order;
}

} // namespace bench::dispatch
