#pragma once

#include "calls/demand.hpp"
#include "harness/suite.hpp"

#include <asio/steady_timer.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <memory>
#include <string>
#include <vector>

namespace bench::calls {

/// An open loop: calls fall due at random (Poisson) times, the same for every contender, whether or
/// not the earlier ones were answered.
///
/// Latency runs from when a call was due, so a client that falls behind is charged for it. Both it
/// and the CPU time include the timer that wakes the client.
class offered_load final : public demand {
public:
    offered_load(double per_second, seconds length);

    void begin(const asio::any_io_executor& client, starter start) override;

    /// The names of `measured()`, which are all in nanoseconds. CPU is of both sides, for one call.
    static std::vector<std::string> aspects() { return {"p50", "p99", "p99.9", "cpu"}; }
    [[nodiscard]] figures measured() const;

private:
    using clock = std::chrono::steady_clock;

    next after(std::uint64_t call) override;
    void start_due_calls(std::unique_ptr<asio::steady_timer> timer);

    std::vector<clock::duration> due_; ///< Since `origin_`.
    std::vector<clock::duration> latencies_;
    std::size_t warm_up_calls_;
    std::size_t next_ = 0;
    clock::time_point origin_;
    std::clock_t cpu_at_start_ = 0;
    std::clock_t cpu_at_end_ = 0;
    starter start_;
};

} // namespace bench::calls
