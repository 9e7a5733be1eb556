#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace bench {

using seconds = std::chrono::duration<double>;

/// What a figure counts. More is better for a rate, and less for all the others.
enum class unit : std::uint8_t { per_second, nanoseconds, bytes, allocations };

/// Sets up, runs for about the given time, tears down and returns one figure.
/// It throws if a result is wrong.
using measurement = std::function<double(seconds)>;

struct contender {
    std::string name;
    measurement measure;
};

/// The contender `act` is to be at least `times` as good as the contender `peer`.
struct ratio_target {
    std::string act;
    std::string peer;
    double times;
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
};

struct suite {
    std::string name;
    std::vector<benchmark_case> cases;
};

/// Defined by each benchmark program. The harness supplies `main`.
suite make_suite();

} // namespace bench
