#pragma once

#include "dispatch/shapes.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <random>
#include <span>
#include <vector>

namespace bench::dispatch {

/// 1024 operations wait, and the oldest ends first.
inline completion_order thousand_in_order()
{
    static const auto lanes = [] {
        std::vector<std::uint32_t> all(in_flight);
        std::iota(all.begin(), all.end(), 0U);
        return all;
    }();
    return {.pending = in_flight, .lanes = lanes};
}

/// A million operations wait, and end in an order that is random but the same for every contender.
inline completion_order million_at_random()
{
    static constexpr std::size_t pending = 1'000'000 / in_flight * in_flight;
    // One shuffle, repeated, would always end the oldest operation from its second pass on.
    static constexpr std::size_t shuffles = 4;
    static const auto lanes = [] {
        std::vector<std::uint32_t> all(pending * shuffles);
        std::mt19937 random{pending};
        for (std::size_t i = 0; i < shuffles; ++i) {
            const auto pass = std::span{all}.subspan(i * pending, pending);
            std::iota(pass.begin(), pass.end(), 0U);
            std::ranges::shuffle(pass, random);
        }
        return all;
    }();
    return {.pending = pending, .lanes = lanes};
}

} // namespace bench::dispatch
