#include "rpc/replicas/recent_latency.hpp"

#include <act/proactor/attempt_policies.hpp>

#include <algorithm>
#include <span>

namespace act::rpc::detail {

void recent_latency::add(clock::duration took) noexcept
{
    samples_[count_++ % samples_.size()] = took;
    if (count_ % batch == 0) {
        auto copy = samples_;
        const std::span known = std::span{copy}.first(std::min(count_, copy.size()));
        const auto percentile = [known](std::ptrdiff_t percent) {
            const auto at = known.begin() + (std::ssize(known) * percent / 100);
            std::nth_element(known.begin(), at, known.end());
            return *at;
        };
        median_ = percentile(50);
        p95_ = percentile(95);
    }
}

bool recent_latency::is_late(clock::duration took) const noexcept
{
    return count_ >= batch && took > 3 * median_;
}

clock::duration recent_latency::hedge_delay(timeout time_left) const noexcept
{
    if (count_ < batch) {
        return std::min(hedge_policy{}.delay.duration(), time_left.duration() / 2);
    }
    // Where all answers take about as long, a hedge at the percentile would gain nothing.
    return std::max({p95_, 2 * median_, clock::duration{std::chrono::milliseconds{1}}});
}

} // namespace act::rpc::detail
