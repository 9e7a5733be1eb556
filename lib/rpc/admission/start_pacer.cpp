#include <act/rpc/detail/method_load.hpp>

#include <algorithm>
#include <utility>

namespace act::rpc::detail {

bool start_pacer::begin_window(time_point now, clock::duration time_in_methods) noexcept
{
    if (now < window_end()) {
        is_holding_back_ = true;
        return false;
    }
    if (std::exchange(is_holding_back_, false)) {
        const clock::duration length = now - window_start_;
        interval_ = ((3 * interval_) + (length / quota_)) / 4;
        adapt(length - (time_in_methods - time_in_methods_));
    }
    window_start_ = now;
    time_in_methods_ = time_in_methods;
    started_ = 0;
    return true;
}

void start_pacer::adapt(clock::duration lag) noexcept
{
    constexpr clock::rep largest_quota = 1 << 20;
    // What is left with a quota of one is not this method's doing, or cannot be helped.
    unavoidable_lag_ = quota_ == 1 ? lag : std::min(unavoidable_lag_, lag);
    const clock::duration target = (5 * window) + unavoidable_lag_;
    const clock::rep to_meet_target = quota_ * target / std::max<clock::duration>(lag, window);
    quota_ = std::clamp<clock::rep>(to_meet_target, 1, std::min(2 * quota_, largest_quota));
}

} // namespace act::rpc::detail
