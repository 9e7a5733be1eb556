#include <act/rpc/detail/method_load.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

namespace act::rpc::detail {
namespace {

constexpr std::chrono::milliseconds window{1};
/// It follows a late one. Calls that wait before they compute then start in two batches, so that
/// each can wait while the other computes.
constexpr std::chrono::microseconds short_window{250};
constexpr std::chrono::milliseconds longest_on_time{2};
constexpr std::chrono::milliseconds target_lag{4};
constexpr clock::rep largest_quota = 1 << 20;

} // namespace

bool start_pacer::begin_window(time_point now, loop_times times) noexcept
{
    if (now < window_end_) {
        is_holding_back_ = true;
        return false;
    }
    const clock::duration length = now - window_start_;
    // Unless calls were waiting for its end, a long window may be one in which the loop was idle.
    const clock::duration busy =
        is_holding_back_ ? length : std::min(length, times.late - times_.late);
    const clock::duration lag =
        std::max(busy - (times.in_methods - times_.in_methods), clock::duration{});
    const bool was_late = lag > longest_on_time && (is_holding_back_ || ended_ != 0);
    // The work that made the loop late may be that of calls which started in earlier windows.
    const clock::rep calls = was_late && ended_ != 0 ? ended_ : quota_;
    if (is_holding_back_) {
        interval_ = ((3 * interval_) + (lag / calls)) / 4;
    }
    if (was_late) {
        slow_down(lag_of_ended_calls(lag), calls);
    } else {
        late_spell_ = {};
        if (is_holding_back_) {
            speed_up();
        }
    }
    window_end_ = now + (was_late ? short_window : window);
    is_holding_back_ = false;
    window_start_ = now;
    times_ = times;
    started_ = ended_ = 0;
    return true;
}

// A coroutine ends a handler later than it computes, so a window can see the ends of calls whose
// work made the one before it late. By its own lag alone, they would seem cheap.
clock::duration start_pacer::lag_of_ended_calls(clock::duration lag) noexcept
{
    constexpr double kept = 0.75;
    const auto ended = static_cast<double>(ended_);
    late_spell_ = {(kept * late_spell_.lag) + lag, (kept * late_spell_.ended) + ended};
    if (ended_ == 0) {
        return lag;
    }
    return std::max(lag, round<clock::duration>(late_spell_.lag * ended / late_spell_.ended));
}

void start_pacer::slow_down(clock::duration lag, clock::rep calls) noexcept
{
    // What is left with one call is not this method's doing, or cannot be helped.
    unavoidable_lag_ = calls == 1 ? lag : std::min(unavoidable_lag_, lag);
    const clock::duration target = target_lag + unavoidable_lag_;
    quota_ = std::clamp<clock::rep>(calls * target / lag, 1, std::min(2 * calls, largest_quota));
    if (ended_ != 0) {
        rate_ = static_cast<double>(ended_) * window / lag;
        rise_ = 0;
    } else {
        rate_ = std::min(rate_, static_cast<double>(quota_));
    }
}

void start_pacer::speed_up() noexcept
{
    unavoidable_lag_ = std::min<clock::duration>(unavoidable_lag_, window);
    rise_ = std::min(rise_ + 1, fastest_rise);
    rate_ = std::min<double>(rate_ + (rate_ * rise_ / fastest_rise), largest_quota);
    quota_ = std::max<clock::rep>(std::lround(rate_), 1);
}

} // namespace act::rpc::detail
