#pragma once

#include <act/core/timeout.hpp>

#include <algorithm>
#include <utility>

namespace act::grpc::detail {

/// A token bucket for one kind of frame, by which a flood is told from honest use.
class frame_allowance {
public:
    frame_allowance(double burst, double each_second) noexcept
        : burst_{burst}, each_second_{each_second}
    {
    }

    void earn_one() noexcept { left_ += 1; }

    /// False if none was left.
    [[nodiscard]] bool spend_one(time_point now) noexcept
    {
        const std::chrono::duration<double> elapsed = now - std::exchange(counted_at_, now);
        left_ = std::min(left_ + (std::max(elapsed.count(), 0.0) * each_second_), burst_) - 1;
        return left_ >= 0;
    }

private:
    double burst_;
    double each_second_;
    double left_ = burst_;
    time_point counted_at_;
};

} // namespace act::grpc::detail
