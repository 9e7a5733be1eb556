#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace bench {

using seconds = std::chrono::duration<double>;

/// What a figure counts. More is better for a rate, and less for all the others.
enum class unit : std::uint8_t { per_second, nanoseconds, bytes, allocations };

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

/// The figure of the contender `act` is not to exceed `most`.
struct limit_target {
    std::string act;
    double most;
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
    /// A run takes far longer than it is asked to, so the case gets fewer rounds.
    bool slow = false;
};

struct suite {
    std::string name;
    std::vector<benchmark_case> cases;
};

/// Defined by each benchmark program. The harness supplies `main`.
suite make_suite();

} // namespace bench
