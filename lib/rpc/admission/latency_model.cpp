#include <act/rpc/detail/method_load.hpp>

#include <algorithm>
#include <bit>

namespace act::rpc::detail {
namespace {

/// Shorter latencies are mostly noise, and no danger to a deadline.
constexpr std::chrono::milliseconds shortest_evidence{5};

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

void latency_model::add_success(std::size_t place, clock::duration latency) noexcept
{
    const clock::duration share = per_place(latency, place);
    if (latency >= shortest_evidence) {
        if (const sample fewer = with_fewer_than(place); fewer.place != 0) {
            // In a queue the latency is in proportion to the place. Half of that growth will do.
            const clock::duration in_proportion =
                per_place(fewer.latency, fewer.place) * static_cast<clock::rep>(place);
            const bool has_grown = 2 * latency >= fewer.latency + in_proportion;
            const bool was_foreseen = 4 * share > 3 * per_call_ && 3 * share < 4 * per_call_;
            // With few in flight, such a pattern comes by chance more easily.
            const int weight = place < 6 ? 1 : 2;
            const int change = !has_grown ? -3 : was_foreseen ? weight : -1;
            evidence_ = std::clamp(evidence_ + change, 0, 3 * enough);
        }
    }
    per_call_ = latest_ == clock::duration{} ? share : ((3 * per_call_) + share) / 4;
    latest_ = latency;
    latest_place_ = place;
    const auto power = static_cast<std::size_t>(std::bit_width(place));
    by_place_[std::min(power, by_place_.size()) - 1] = {place, latency};
}

void latency_model::add_miss(std::size_t place, clock::duration latency) noexcept
{
    // A queue of long calls yields only a few successes before its misses begin.
    if (evidence_ >= 2 && place > latest_place_ && latency >= latest_ &&
        per_place(latency, place) <= per_call_) {
        evidence_ = std::min(evidence_ + 1, 3 * enough);
    }
    if (has_queue() && place > 1) {
        per_call_ = std::max(per_call_, per_place(latency + (latency / 4), place));
        latest_ = std::max(latest_, latency);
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
