#pragma once

#include <act/core/timeout.hpp>

#include <array>
#include <cstddef>

namespace act::rpc::detail {

/// How long the last answers to one method took, from any replica.
class recent_latency {
public:
    void add(clock::duration took) noexcept;

    /// The measure is the median, which a slow minority of replicas does not move.
    [[nodiscard]] bool is_late(clock::duration took) const noexcept;
    /// How long an attempt runs alone, in a call that has `time_left`.
    [[nodiscard]] clock::duration hedge_delay(timeout time_left) const noexcept;

private:
    /// The percentiles are worked out again after this many answers.
    static constexpr std::size_t batch = 8;

    std::array<clock::duration, 64> samples_{};
    std::size_t count_ = 0;
    clock::duration median_{};
    clock::duration p95_{};
};

} // namespace act::rpc::detail
