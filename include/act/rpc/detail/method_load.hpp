#pragma once

#include <act/channel/detail/memory_budget.hpp>
#include <act/core/timeout.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>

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
    /// How many calls have ended. It wraps round.
    [[nodiscard]] std::uint32_t ended() const noexcept { return ended_; }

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
        ++ended_;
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
    std::uint32_t ended_ = 0;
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

/// Limits the calls in flight of a method that hands them to a first-in-first-out queue, so that a
/// flood waits at the door, where peers take turns, and not in that queue.
///
/// As in TCP Vegas, the limit aims at a latency a little above that of a lone call. It falls only
/// while latencies move in step with the calls in flight. It rises whenever it holds calls back
/// without that sign, when calls overtake one another, and when none ends. A method has no limit
/// unless it has answered within a few milliseconds.
class queue_limiter {
public:
    struct answer {
        /// Counts the method's starts, and wraps round.
        std::uint32_t call = 0;
        std::size_t place = 0;
        std::size_t ended_meanwhile = 0;
        clock::duration latency{};
    };

    [[nodiscard]] bool is_below_limit(std::size_t in_flight) const noexcept
    {
        return in_flight < limit_;
    }

    /// A call has met the limit, which rises if that goes on with no answer.
    void hold_back(time_point now, std::size_t in_flight) noexcept;

    /// Whether it needs to hear of every answer. Otherwise some will do.
    [[nodiscard]] bool wants_answers() const noexcept { return round_.has_held_back; }
    void add_answer(const answer& seen, std::size_t in_flight, std::uint32_t next_call) noexcept;

    /// Between answers from the queue. Zero if none was seen lately.
    [[nodiscard]] clock::duration interval() const noexcept { return interval_; }

private:
    static constexpr std::size_t no_limit = std::numeric_limits<std::size_t>::max();
    static constexpr clock::duration unknown = clock::duration::max();

    /// The first few answers to calls that started since the limit was last reviewed.
    struct round {
        std::uint32_t first_call = 0;
        bool has_held_back = false;
        bool is_out_of_order = false;
        std::size_t samples = 0;
        std::size_t places = 0;
        clock::duration latencies{};
    };

    struct average {
        double place = 0;
        clock::duration latency{};
    };

    enum class sign : std::uint8_t { none, queue, no_queue };

    [[nodiscard]] static sign compare(average fewer, average more) noexcept;
    [[nodiscard]] bool has_limit() const noexcept { return limit_ != no_limit; }
    void end_round(std::size_t in_flight) noexcept;
    void fit_to_queue(average now) noexcept;
    void widen(average now, sign seen, std::size_t in_flight) noexcept;
    void set_base(clock::duration latency, std::size_t in_flight) noexcept;
    void set_limit(double calls) noexcept;

    std::size_t limit_ = no_limit;
    /// The latency with no queue.
    clock::duration base_ = unknown;
    clock::duration interval_{};
    round round_;
    average last_round_;
    /// Rounds that showed a queue, less those that did not.
    int evidence_ = 0;
    bool was_widened_ = false;
    /// Set while calls are held back and none has been answered.
    std::optional<time_point> standstill_ends_;
    int standstills_ = 0;
};

/// Spaces out the starts of a method that takes the loop's time after it has returned, as a
/// coroutine does once it is resumed. Slices cannot bound that time, but it makes the loop late.
///
/// A quota of calls may start in each millisecond. After the loop was late, it is as many as keep
/// the loop about 4 ms late at most. While the loop is on time, calls start at the rate at which
/// they then ended, and that rises slowly at first, since their work may be yet to come.
class start_pacer {
public:
    /// Running totals of the loop's time.
    struct loop_times {
        /// What slices do account for.
        clock::duration in_methods{};
        /// By how much it was late, while that was watched.
        clock::duration late{};
    };

    [[nodiscard]] bool has_quota() const noexcept { return started_ < quota_; }
    /// For when the quota is used up. False if it is too soon for the next.
    [[nodiscard]] bool begin_window(time_point now, loop_times times) noexcept;

    void count_start() noexcept { ++started_; }
    void count_end() noexcept { ++ended_; }
    [[nodiscard]] time_point window_end() const noexcept { return window_end_; }
    /// Between starts, when calls last had to wait.
    [[nodiscard]] clock::duration interval() const noexcept { return interval_; }

private:
    static constexpr int fastest_rise = 64;

    /// Sums over the latest windows that were late in a row, in which the older ones fade.
    struct late_spell {
        std::chrono::duration<double> lag{};
        double ended = 0;
    };

    [[nodiscard]] clock::duration lag_of_ended_calls(clock::duration lag) noexcept;
    void slow_down(clock::duration lag, clock::rep calls) noexcept;
    void speed_up() noexcept;

    clock::rep quota_ = 4;
    clock::rep started_ = quota_;
    clock::rep ended_ = 0;
    /// Starts in a window that is on time, and by how many 64ths that rises with the next.
    double rate_ = 4;
    int rise_ = fastest_rise;
    bool is_holding_back_ = false;
    time_point window_start_;
    time_point window_end_;
    loop_times times_;
    late_spell late_spell_;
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
    queue_limiter limiter;
    start_pacer pacer;

    void add_reply(std::size_t size) noexcept
    {
        if (size > act::detail::memory_budget::always_allowed) [[unlikely]] {
            reply_size = std::max(size, reply_size - (reply_size / 8));
        } else if (reply_size != 0) [[unlikely]] {
            reply_size -= (reply_size + 7) / 8;
        }
    }

    [[nodiscard]] bool is_below_limit() const noexcept
    {
        return limiter.is_below_limit(latency.in_flight());
    }

    /// Whether places are so plentiful that peers need not take turns at them.
    [[nodiscard]] bool is_far_below_limit() const noexcept
    {
        return limiter.is_below_limit((2 * latency.in_flight()) + 64);
    }

    /// By how much one more waiting call delays those behind it.
    [[nodiscard]] clock::duration turn_length() const noexcept
    {
        return std::max({cost, pacer.interval(), limiter.interval()});
    }
};

} // namespace act::rpc::detail
