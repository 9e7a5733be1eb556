#include <act/rpc/detail/method_load.hpp>

#include <algorithm>
#include <bit>

namespace act::rpc::detail {
namespace {

/// Shorter latencies are mostly noise, and no danger to a deadline.
constexpr std::chrono::milliseconds shortest_evidence{5};
constexpr int misses_of_a_collapse = 24;

clock::duration per_place(clock::duration latency, std::size_t place) noexcept
{
    return latency / static_cast<clock::rep>(place);
}

} // namespace

latency_model::sample latency_model::with_fewer_than(std::size_t place) const noexcept
{
    sample found;
    for (const sample& each : by_place_) {
        if (each.place != 0 && 3 * each.place <= 2 * place) {
            found = each;
        }
    }
    return found;
}

int latency_model::weigh(const sample& seen, bool is_kept_short) const noexcept
{
    const sample fewer = with_fewer_than(seen.place);
    if (seen.latency < shortest_evidence || fewer.place == 0) {
        return 0;
    }
    // In a queue the latency is in proportion to the place. Half of that growth will do.
    const clock::duration in_proportion =
        per_place(fewer.latency, fewer.place) * static_cast<clock::rep>(seen.place);
    const bool has_grown = 2 * seen.latency >= fewer.latency + in_proportion;
    if (has_queue()) { // One that is kept short shows little of itself.
        return has_grown ? 1 : is_kept_short ? 0 : -1;
    }
    const clock::duration share = per_place(seen.latency, seen.place);
    const bool was_foreseen = 4 * share > 3 * per_call_ && 3 * share < 4 * per_call_;
    // With few in flight, the pattern comes by chance more easily.
    return !has_grown ? -3 : !was_foreseen ? -1 : seen.place < 6 ? 1 : 2;
}

void latency_model::add_success(const sample& seen, bool is_kept_short) noexcept
{
    const clock::duration share = per_place(seen.latency, seen.place);
    const bool is_far_off = 4 * share < per_call_ && 4 * seen.latency < latest_;
    evidence_ = std::clamp(evidence_ + weigh(seen, is_kept_short), 0, 3 * enough);
    per_call_ = latest_ == clock::duration{} || is_far_off ? share : ((3 * per_call_) + share) / 4;
    latest_ = seen.latency;
    misses_ = 0;
    const auto power = static_cast<std::size_t>(std::bit_width(seen.place));
    by_place_[std::min(power, by_place_.size()) - 1] = seen;
}

void latency_model::add_miss(const sample& seen, bool was_answered,
                             std::uint64_t late_results) noexcept
{
    if (misses_++ == 0) {
        late_answers_ = 0;
        late_results_before_ = late_results;
    }
    late_answers_ += was_answered ? 1 : 0;
    // A queue that several workers serve may be too uneven for `weigh`. It shows when every call
    // misses while answers go on coming, too late. Calls that wait for an event get none.
    if (misses_ >= misses_of_a_collapse &&
        late_answers_ + (late_results - late_results_before_) >= 2) {
        evidence_ = 3 * enough;
        misses_ = 0;
    }
    if (has_queue() && 4 * per_call_ * static_cast<clock::rep>(seen.place) < seen.latency) {
        --evidence_; // The queue cannot be why it missed.
    } else if (has_queue() && seen.place > 1) {
        per_call_ = std::max(per_call_, per_place(seen.latency + (seen.latency / 4), seen.place));
        latest_ = std::max(latest_, seen.latency);
    }
}

// A burst is believed only as far as latencies have really risen.
clock::duration latency_model::predict() const noexcept
{
    return std::min(per_call_ * static_cast<clock::rep>(in_flight_ + 1), 8 * latest_);
}

clock::duration latency_model::shortest() const noexcept
{
    clock::duration found = latest_;
    for (const sample& each : by_place_) {
        found = each.place != 0 ? std::min(found, each.latency) : found;
    }
    return found;
}

} // namespace act::rpc::detail
