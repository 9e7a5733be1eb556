#pragma once

#include <act/proactor/initiator.hpp>
#include <act/rpc/detail/method_load.hpp>

#include <cstdint>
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
    };

    explicit call_scheduler(initiator loop) noexcept : loop_{std::move(loop)} {}

    /// The clock as it was at most a few short calls ago.
    [[nodiscard]] time_point now() const noexcept { return checked_at_; }

    [[nodiscard]] clock::duration time_in_methods() const noexcept { return time_in_methods_; }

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
    void withdraw(participant& leaving) noexcept;

private:
    static constexpr std::chrono::milliseconds slice{1};
    static constexpr std::chrono::microseconds brief{100};
    static constexpr std::chrono::microseconds costly{2};

    void time_calls(participant& caller, method_load& load);
    void post_slice();
    void run_slice();

    initiator loop_;
    time_point checked_at_;
    clock::duration slice_time_{};
    clock::duration batch_time_{};
    clock::duration time_in_methods_{};
    unsigned calls_ = 0;
    unsigned untimed_calls_ = 0;
    std::uint64_t round_ = 1;
    bool is_posted_ = false;
    bool has_input_ = false;
    /// Until then, the next slice waits for as long as input keeps coming.
    time_point reading_until_;

    /// By the time that each has used.
    std::multimap<clock::duration, participant*> ready_;
    /// That of the peer that was served last. A peer that was idle starts here, with no credit.
    clock::duration least_used_{};
};

} // namespace act::rpc::detail
