#pragma once

#include <act/channel/detail/memory_budget.hpp>
#include <act/core/timeout.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace act::rpc::detail {

/// Finds out whether a method's calls queue behind one another once they have started, as they do
/// on a pool or at a database, and predicts the latency of the next.
///
/// The sign of a queue is a latency that grows in step with the number of calls in flight. A method
/// that is merely slow, or waits for events, does not show it, and so is never refused.
class latency_model {
public:
    struct sample {
        /// As `begin` gave it.
        std::size_t place = 0;
        clock::duration latency{};
    };

    [[nodiscard]] std::size_t in_flight() const noexcept { return in_flight_; }

    /// Returns the call's place among those in flight, from 1.
    [[nodiscard]] std::size_t begin(time_point now) noexcept
    {
        last_start_ = now;
        return ++in_flight_;
    }

    /// A call is let in now and then whatever the prediction, which it may prove wrong.
    [[nodiscard]] bool wants_probe(time_point now) const noexcept
    {
        return now - last_start_ > latest_;
    }

    /// Whether a call that has succeeded is worth a reading of the clock.
    [[nodiscard]] bool wants_success(std::size_t place) noexcept
    {
        return place <= 8 || misses_ != 0 || ++untimed_ % 8 == 0;
    }

    /// The call's work is over, which can be long after its deadline.
    void end() noexcept
    {
        if (--in_flight_ == 0) {
            latest_ = {};
        }
    }

    /// `is_kept_short` says that refusals have kept the latency well within the deadline.
    void add_success(const sample& seen, bool is_kept_short) noexcept;
    /// A call was given up, or was answered too late. `late_results` is the loop's count.
    void add_miss(const sample& seen, bool was_answered, std::uint64_t late_results) noexcept;

    /// Where peers take turns, as on a pool, one with few calls gets past the queue. That is
    /// assumed, unless several such calls in a row have missed lately.
    [[nodiscard]] bool lets_light_peers_pass(time_point now) const noexcept
    {
        return light_misses_ < 3 || now >= light_peers_wait_until_;
    }

    void add_light_success() noexcept { light_misses_ = 0; }

    void add_light_miss(time_point now, clock::duration latency) noexcept
    {
        ++light_misses_;
        light_peers_wait_until_ = std::max(light_peers_wait_until_, now + (8 * latency));
    }

    [[nodiscard]] bool has_queue() const noexcept { return evidence_ >= enough && in_flight_ > 1; }
    [[nodiscard]] clock::duration predict() const noexcept;
    [[nodiscard]] clock::duration per_call() const noexcept
    {
        return has_queue() ? per_call_ : clock::duration{};
    }
    /// The latency with no queue.
    [[nodiscard]] clock::duration shortest() const noexcept;

private:
    static constexpr int enough = 6;

    [[nodiscard]] sample with_fewer_than(std::size_t place) const noexcept;

    /// By how much a success speaks for a queue, or against one.
    [[nodiscard]] int weigh(const sample& seen, bool is_kept_short) const noexcept;

    std::size_t in_flight_ = 0;
    unsigned untimed_ = 0;
    int evidence_ = 0;
    /// In a row.
    int misses_ = 0;
    std::uint64_t late_answers_ = 0;
    std::uint64_t late_results_before_ = 0;
    time_point last_start_;
    std::uint64_t light_misses_ = 0;
    time_point light_peers_wait_until_;
    /// The latency that each call in flight adds.
    clock::duration per_call_{};
    /// Zero until a call has ended since the method was last idle.
    clock::duration latest_{};
    /// The latest success for each power of two of places.
    std::array<sample, 25> by_place_{};
};

/// Spaces out the starts of a method that takes the loop's time after it has returned, as a
/// coroutine does once it is resumed. Slices cannot bound that time, but it makes the loop late.
///
/// A quota of calls may start in each millisecond. While calls wait for it, the quota grows or
/// shrinks so that the loop is no more than about 5 ms late.
class start_pacer {
public:
    /// `time_in_methods` is a running total of the loop's time that slices do account for.
    [[nodiscard]] bool has_room(time_point now, clock::duration time_in_methods) noexcept
    {
        return started_ < quota_ || begin_window(now, time_in_methods);
    }

    void count_start() noexcept { ++started_; }
    [[nodiscard]] time_point window_end() const noexcept { return window_start_ + window; }
    /// Between starts, when calls last had to wait.
    [[nodiscard]] clock::duration interval() const noexcept { return interval_; }

private:
    static constexpr std::chrono::milliseconds window{1};

    [[nodiscard]] bool begin_window(time_point now, clock::duration time_in_methods) noexcept;
    void adapt(clock::duration lag) noexcept;

    clock::rep quota_ = 4;
    clock::rep started_ = quota_;
    bool is_holding_back_ = false;
    time_point window_start_;
    clock::duration time_in_methods_{};
    clock::duration unavoidable_lag_{};
    clock::duration interval_{};
};

/// What a method's recent calls have cost, from which a server decides on the next.
struct method_load {
    /// The loop's time for one call.
    clock::duration cost = std::chrono::microseconds{100};
    bool is_timed = false;
    /// Zero if the replies are small.
    std::size_t reply_size = 0;
    /// Of the latest arguments that were kept.
    std::size_t decoded_size = 0;
    latency_model latency;
    start_pacer pacer;

    void add_reply(std::size_t size) noexcept
    {
        if (size > act::detail::memory_budget::always_allowed) [[unlikely]] {
            reply_size = std::max(size, reply_size - (reply_size / 8));
        } else if (reply_size != 0) [[unlikely]] {
            reply_size -= (reply_size + 7) / 8;
        }
    }

    /// By how much one more waiting call delays those behind it.
    [[nodiscard]] clock::duration turn_length() const noexcept
    {
        return std::max(cost, pacer.interval());
    }
};

} // namespace act::rpc::detail
