#pragma once

#include "harness/suite.hpp"

#include <chrono>
#include <cstdint>
#include <functional>

namespace bench {

/// One time-boxed run of a workload: a warm-up, then a measured span. Setting up and draining
/// fall outside the span, and the clock is read only once in a few hundred operations.
class trial {
public:
    /// A running total, such as the time or a count of allocations.
    using meter = double (*)();

    /// A look at the clock costs about 20 ns, which this spreads to under a tenth of a nanosecond.
    static constexpr std::uint64_t usual_stride = 256;

    trial(seconds length, meter read) : length_{length}, read_{read} {}

    /// Extends the warm-up to at least this many operations.
    void warm_up_for(std::uint64_t operations) { warm_up_operations_ = operations; }

    /// Reads the clock this often, so that the measured span is a multiple of so many operations.
    void look_every(std::uint64_t operations) { between_looks_ = operations; }

    /// Counts finished operations, and says whether the workload should start more.
    [[nodiscard]] bool count(std::uint64_t operations = 1)
    {
        operations_ += operations;
        return operations_ < next_look_ || look_at_clock();
    }

    /// How far the meter moved for each operation of the measured span.
    [[nodiscard]] double cost_of_each() const;

private:
    using clock = std::chrono::steady_clock;
    enum class phase : std::uint8_t { setting_up, warming_up, measuring, over };

    bool look_at_clock();
    void enter(phase next, seconds length);

    std::uint64_t operations_ = 0;
    std::uint64_t next_look_ = 0;
    std::uint64_t between_looks_ = usual_stride;
    std::uint64_t warm_up_operations_ = 0;
    seconds length_;
    meter read_;
    phase phase_ = phase::setting_up;
    std::chrono::time_point<clock, seconds> phase_end_;
    std::uint64_t operations_at_start_ = 0;
    double reading_at_start_ = 0;
    double cost_of_each_ = 0;
};

/// Does operations until `trial::count` says to stop, then drains those in flight.
using workload = std::function<void(trial&)>;

measurement metered(workload work, trial::meter read);
measurement nanoseconds_each(workload work);
measurement per_second(workload work);

} // namespace bench
