#pragma once

#include <act/core/error.hpp>
#include <act/core/timeout.hpp>

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <string>

namespace act {

/// The upper bounds of a latency histogram's buckets, in microseconds.
inline constexpr std::array<std::int64_t, 22> latency_bounds{
    1,         10,        25,        50,         100,        250,        500,     1'000,
    2'500,     5'000,     10'000,    25'000,     50'000,     100'000,    250'000, 500'000,
    1'000'000, 2'500'000, 5'000'000, 10'000'000, 30'000'000, 300'000'000};

/// The finished operations of one label. A latency runs from the start to the handler's call.
struct label_metrics {
    /// By `kind_of(error)`; success is under zero.
    std::map<errc, std::uint64_t> outcomes;
    /// Each latency is in the first bucket whose bound it is within. The last has no bound.
    std::array<std::uint64_t, latency_bounds.size() + 1> latencies{};
    std::chrono::duration<double> total_latency{};

    void add(errc outcome, clock::duration latency);
    label_metrics& operator+=(const label_metrics& other);
};

struct metrics {
    /// Operations with no label are under the empty one.
    std::map<std::string, label_metrics> by_label;
    /// As in the loop's `statistics`.
    std::uint64_t pending = 0;
    std::uint64_t stale = 0;
    std::uint64_t shed = 0;
    std::uint64_t bytes_in_use = 0;

    /// Adds those of another loop.
    metrics& operator+=(const metrics& other);
};

/// Prometheus's text format, version 0.0.4.
[[nodiscard]] std::string to_prometheus(const metrics& counted);

} // namespace act
