#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace bench {

using seconds = std::chrono::duration<double>;

/// What a figure counts.
enum class unit : std::uint8_t { per_second, percent, nanoseconds, bytes, allocations };

constexpr bool more_is_better(unit of)
{
    return of == unit::per_second || of == unit::percent;
}

/// What one run measured: a single figure, or one for each aspect of its case.
struct figures {
    figures(double only) : each{only} {}
    figures(std::vector<double> several) : each{std::move(several)} {}

    std::vector<double> each;
};

/// Sets up, runs for about the given time and tears down. It throws if a result is wrong.
using measurement = std::function<figures(seconds)>;

struct contender {
    std::string name;
    measurement measure;
};

/// The contender `act` is to be at least `times` as good as the contender `peer`, which may be
/// another of act's own.
struct ratio_target {
    std::string act;
    std::string peer;
    double times;
    std::string aspect{};
};

/// The figure of the contender `act` is to be no worse than `worst`. Of several aspects, it is
/// the first one's.
struct limit_target {
    std::string act;
    double worst;
};

/// Contenders that do the same work. Each one of `act` is compared with each one of `peers`.
struct benchmark_case {
    std::string name;
    std::string description;
    bench::unit unit;
    std::vector<contender> act;
    std::vector<contender> peers;
    std::vector<ratio_target> ratio_targets{};
    std::vector<limit_target> limit_targets{};
    /// Names the figures, if a run gives several. Each is reported as a case of its own.
    std::vector<std::string> aspects{};
    /// One for each aspect, if they differ.
    std::vector<bench::unit> aspect_units{};
    /// A run takes far longer than it is asked to, so the case gets fewer rounds.
    bool slow = false;
    /// A run takes a second or more, so the case gets a fifth of the rounds.
    bool very_slow = false;
    /// Off where a ratio would mislead, as between the latencies of different shares of the calls.
    bool compared = true;
};

struct suite {
    std::string name;
    std::vector<benchmark_case> cases;
};

/// Defined by each benchmark program. The harness supplies `main`.
suite make_suite();

} // namespace bench
