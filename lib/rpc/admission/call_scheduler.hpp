#pragma once

#include "rpc/admission/lateness_meter.hpp"

#include <act/core/alarm.hpp>
#include <act/proactor/initiator.hpp>
#include <act/rpc/detail/method_load.hpp>

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>

namespace act::rpc::detail {

/// Shares a loop's time among the peers of one server.
///
/// Methods run as their requests are read, until a slice of time is used up. Further calls wait,
/// and the peer that has had the least time gets the next slice. The loop polls its sockets between
/// slices, so requests do not age there unseen, and a cancel can overtake its call.
class call_scheduler : public std::enable_shared_from_this<call_scheduler> {
public:
    class participant {
    public:
        virtual ~participant() = default;

        /// Runs waiting calls until the slice is over, and asks for another turn if any are left.
        virtual void take_turn() = 0;

    private:
        friend class call_scheduler;

        clock::duration time_used_{};
        std::uint64_t round_ = 0;
        std::optional<std::multimap<clock::duration, participant*>::iterator> place_;
        std::optional<std::multimap<time_point, participant*>::iterator> paced_place_;
        /// The method at whose limit it waits.
        const method_load* held_by_ = nullptr;
        std::list<participant*>::iterator held_place_;
    };

    explicit call_scheduler(initiator loop);

    /// The clock as it was at most a few short calls ago.
    [[nodiscard]] time_point now() const noexcept { return checked_at_; }

    [[nodiscard]] start_pacer::loop_times times() const noexcept
    {
        return {time_in_methods_, lateness_.total(checked_at_)};
    }

    /// A call has started after others had to wait. Their work may make the loop late.
    void watch_lateness() noexcept { lateness_.watch(checked_at_); }
    /// No call is in flight, or the server is ending.
    void stop_watching() noexcept { lateness_.stop(); }

    /// Bytes have come from a peer, if only a part of a request.
    void note_input() noexcept { has_input_ = true; }
    /// The requests of one read from `reader` follow.
    void begin_batch(participant& reader) noexcept;

    /// Whether a call that has just been read can run ahead of other peers' waiting calls.
    [[nodiscard]] bool has_time_for(const method_load& load) const noexcept
    {
        return batch_time_ + load.cost < brief || (!is_slice_over() && ready_.empty());
    }

    [[nodiscard]] bool is_slice_over() const noexcept { return slice_time_ >= slice; }

    /// A method has returned. A clock reading costs as much as a short call, so there is one for
    /// each costly call, and for every 16 of the others.
    void count_call(participant& caller, method_load& load)
    {
        ++untimed_calls_;
        if (load.cost >= costly || ++calls_ % 16 == 0) [[unlikely]] {
            time_calls(caller, load);
        }
    }

    /// Counts time that a call of `caller` is expected to take later.
    void charge(participant& caller, clock::duration time) noexcept;

    void request_turn(participant& waiting);
    void request_turn_at(participant& waiting, time_point when);
    /// From every kind of wait.
    void withdraw(participant& leaving) noexcept;

    // Peers that meet a method's limit get its places in rotation, one call each.

    /// Gives `waiting` a turn once it is first, and the method is below its limit.
    void request_place(participant& waiting, const method_load& load);
    /// Its call has started, or waits for something else.
    void end_request_for_place(participant& leaving) noexcept;

    [[nodiscard]] bool is_behind_others(const participant& caller,
                                        const method_load& load) const noexcept
    {
        const auto found = held_.find(&load);
        return found != held_.end() && found->second.front() != &caller;
    }

    void on_call_ended(const method_load& load) noexcept
    {
        if (!held_.empty() && held_.contains(&load)) [[unlikely]] {
            place_freed_.soon();
        }
    }

private:
    static constexpr std::chrono::milliseconds slice{1};
    static constexpr std::chrono::microseconds brief{100};
    static constexpr std::chrono::microseconds costly{2};

    void time_calls(participant& caller, method_load& load);
    void post_slice();
    void on_posted();
    void run_slice();
    void run_paced();
    /// Makes ready the first peer that waits for each method, or for each that has a place.
    void offer_places(bool even_if_full);

    initiator loop_;
    time_point checked_at_;
    clock::duration slice_time_{};
    clock::duration batch_time_{};
    clock::duration time_in_methods_{};
    unsigned calls_ = 0;
    unsigned untimed_calls_ = 0;
    std::uint64_t round_ = 1;
    bool is_posted_ = false;
    time_point posted_at_;
    bool has_input_ = false;
    /// Until then, the next slice waits for as long as input keeps coming.
    time_point reading_until_;

    /// By the time that each has used.
    std::multimap<clock::duration, participant*> ready_;
    /// That of the peer that was served last. A peer that was idle starts here, with no credit.
    clock::duration least_used_{};

    std::multimap<time_point, participant*> paced_;
    alarm pace_;
    lateness_meter lateness_;

    /// No list is empty.
    std::map<const method_load*, std::list<participant*>> held_;
    alarm place_freed_;
    /// A limit also rises with time, and the tickets of calls that were given up come back unseen.
    alarm limit_check_;
};

} // namespace act::rpc::detail
