#include <act/rpc/detail/method_load.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

namespace act::rpc::detail {
namespace {

using std::chrono::milliseconds;

/// What the queue may add to a call's latency.
constexpr milliseconds target_wait{4};
/// A method whose calls take longer gets no limit, since a wrong one would take long to show.
constexpr milliseconds longest_base{5};
/// A worker's thread can be kept from its core for a few milliseconds.
constexpr milliseconds first_standstill{10};
/// Each is half as long as the one before.
constexpr int most_standstills = 4;
constexpr milliseconds slow_latency{20};

constexpr double smallest_limit = 4;
constexpr std::size_t first_limit = 6;
constexpr double largest_limit = 1 << 24;
constexpr std::size_t shortest_round = 8;
constexpr std::size_t most_skipped = 32;
constexpr int most_evidence = 8;

double ratio(clock::duration part, clock::duration whole) noexcept
{
    return std::chrono::duration<double>{part} / std::max(whole, clock::duration{1});
}

} // namespace

void queue_limiter::hold_back(time_point now, std::size_t in_flight) noexcept
{
    if (!std::exchange(round_.has_held_back, true)) {
        // The calls that ended before the limit was reached say little about it.
        round_ = {.first_call = round_.first_call, .has_held_back = true};
    }
    if (!standstill_ends_) {
        standstill_ends_ = now + base_ + first_standstill + (evidence_ * interval_);
    } else if (now >= *standstill_ends_) {
        // The calls in flight may be waiting for one that is held back.
        set_limit(2 * static_cast<double>(in_flight));
        standstill_ends_ = now + (clock::duration{first_standstill} / (2 << standstills_));
        if (++standstills_ == most_standstills) {
            set_base(slow_latency, in_flight);
            round_ = {.first_call = round_.first_call};
            standstill_ends_.reset();
            standstills_ = 0;
        }
    }
}

void queue_limiter::add_answer(const answer& seen, std::size_t in_flight,
                               std::uint32_t next_call) noexcept
{
    standstill_ends_.reset();
    standstills_ = 0;
    if (seen.place == 1 || base_ == unknown) {
        set_base(seen.latency < base_ ? seen.latency : ((3 * base_) + seen.latency) / 4, in_flight);
    }
    // It has passed over half of the calls ahead of it, so they were not in its way.
    if (2 * (seen.ended_meanwhile + 1) < seen.place) {
        round_.is_out_of_order = true;
        if (has_limit() && limit_ < 4 * in_flight) {
            set_limit(4 * static_cast<double>(in_flight));
        }
    }
    if (static_cast<std::int32_t>(seen.call - round_.first_call) < 0) {
        return;
    }
    round_.places += seen.place;
    round_.latencies += seen.latency;
    // Once a queue is known there is no hurry, and longer rounds see past a worker's hiccups.
    if (++round_.samples >= shortest_round + (4 * static_cast<std::size_t>(evidence_))) {
        const std::size_t limit_before = limit_;
        end_round(in_flight);
        // The first calls under a higher limit have places that the old one allowed, or nearly.
        const std::size_t rise =
            has_limit() && round_.has_held_back ? limit_ - std::min(limit_, limit_before) : 0;
        round_ = {.first_call =
                      next_call + static_cast<std::uint32_t>(std::min(rise, most_skipped))};
    }
}

queue_limiter::sign queue_limiter::compare(average fewer, average more) noexcept
{
    if (fewer.place > more.place) {
        std::swap(fewer, more);
    }
    if (fewer.place == 0 || more.place < 1.2 * fewer.place) {
        return sign::none;
    }
    // In a queue the latency is in proportion to the place. Half of that growth will do.
    return 2 * (1 - ratio(fewer.latency, more.latency)) >= 1 - (fewer.place / more.place)
               ? sign::queue
               : sign::no_queue;
}

void queue_limiter::end_round(std::size_t in_flight) noexcept
{
    const average now{static_cast<double>(round_.places) / static_cast<double>(round_.samples),
                      round_.latencies / static_cast<clock::rep>(round_.samples)};
    sign seen = compare(std::exchange(last_round_, now), now);
    if (round_.is_out_of_order) {
        evidence_ = std::max(evidence_ - 1, 0);
        return;
    }
    if (now.latency < base_) {
        set_base(now.latency, in_flight);
    }
    if (!has_limit()) {
        return;
    }
    if (seen == sign::none && evidence_ == 0 && round_.has_held_back) {
        seen = compare({1, base_}, now);
    }
    if (seen == sign::queue) {
        evidence_ = std::min(evidence_ + 1, most_evidence);
    } else if (seen == sign::no_queue || round_.has_held_back) {
        evidence_ = std::max(evidence_ - (seen == sign::no_queue ? 2 : 1), 0);
    }
    if (evidence_ == 0) {
        widen(now, seen, in_flight);
    } else if (seen == sign::queue || round_.has_held_back) {
        fit_to_queue(now);
    }
}

void queue_limiter::fit_to_queue(average now) noexcept
{
    const clock::duration share = round_.latencies / static_cast<clock::rep>(round_.places);
    // No call is quick any more, as with long polls whose events have become rare.
    if (share > longest_base) {
        set_base(now.latency, 0);
        return;
    }
    interval_ = interval_ == clock::duration{} || 2 * share < interval_
                    ? share
                    : ((3 * interval_) + share) / 4;
    was_widened_ = false;
    const double enough =
        std::max({ratio(base_ + target_wait, interval_), now.place / 4, smallest_limit});
    // The limit takes two values in turn, so that each round tests for the queue again.
    set_limit(now.place < 1.25 * enough ? 1.5 * enough : std::min(enough, now.place / 1.5));
}

void queue_limiter::widen(average now, sign seen, std::size_t in_flight) noexcept
{
    interval_ = {};
    // Once may be chance, but a queue would have shown under the wider limit.
    const bool is_certain = std::exchange(was_widened_, round_.has_held_back) &&
                            seen == sign::no_queue && now.place >= 2 * first_limit;
    if (is_certain || now.latency > slow_latency) {
        set_base(now.latency, in_flight);
    }
    if (has_limit() && round_.has_held_back) {
        const bool is_at_base = 4 * now.latency <= 5 * base_;
        const int usual_factor = is_at_base ? 4 : 2;
        set_limit(static_cast<double>(limit_) * (is_certain ? 16 : usual_factor));
    }
}

void queue_limiter::set_base(clock::duration latency, std::size_t in_flight) noexcept
{
    base_ = latency;
    if (base_ > longest_base) {
        limit_ = no_limit;
        interval_ = {};
        evidence_ = 0;
        was_widened_ = false;
    } else if (!has_limit()) {
        limit_ = std::max(first_limit, in_flight);
    }
}

void queue_limiter::set_limit(double calls) noexcept
{
    limit_ =
        static_cast<std::size_t>(std::lround(std::clamp(calls, smallest_limit, largest_limit)));
}

} // namespace act::rpc::detail
