#pragma once

#include <act/proactor/attempt_policies.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>

namespace act::detail {

/// For how long after its pause an attempt that timed out still shows that a peer is down. Without
/// an end, a client that seldom calls would lose a call to an outage that is long over.
inline constexpr timeout outage_memory = std::chrono::seconds{30};

/// Exponential back-off with jitter, so that the clients of a server that restarts do not all
/// return together.
class backoff {
public:
    /// The pauses double from `first` to `last`, and each is cut by up to half.
    backoff(timeout first, timeout last) noexcept
        : first_{first.duration()}, last_{std::max(first.duration(), last.duration())}
    {
    }

    explicit backoff(const retry_policy& policy) noexcept
        : first_{policy.backoff.duration()},
          last_{policy.max_backoff.duration()},
          growth_{policy.growth},
          jitter_{policy.jitter}
    {
    }

    /// The pause that follows `earlier_pauses` others. Zero `random_bits` leave it uncut.
    [[nodiscard]] timeout pause(std::size_t earlier_pauses,
                                std::uint64_t random_bits) const noexcept
    {
        if (first_ == length::zero()) { // Zero times a growth that has overflowed is not a number.
            return first_;
        }
        const length grown = first_ * std::pow(growth_, static_cast<double>(earlier_pauses));
        const double cut = jitter_ * std::ldexp(static_cast<std::uint32_t>(random_bits), -32);
        return std::min(grown, last_) * (1 - cut);
    }

    [[nodiscard]] timeout next(std::uint64_t random_bits) noexcept
    {
        return pause(count_++, random_bits);
    }

    void reset() noexcept { count_ = 0; }

private:
    using length = std::chrono::duration<double, std::nano>;

    length first_;
    length last_;
    double growth_ = 2;
    double jitter_ = 0.5;
    std::size_t count_ = 0;
};

} // namespace act::detail
