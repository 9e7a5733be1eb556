#pragma once

#include <act/channel/detail/call_table.hpp>

#include <deque>

namespace act::detail {

/// A call table that enforces `max_calls`, and recovers the ids of calls whose callers gave up.
class pending_calls : public call_table {
public:
    /// Abandoned calls keep their ids, so they get as much room again as the awaited ones. Two more
    /// ids are for a codec's own requests.
    pending_calls(const issuer& loop, id_policy ids, std::size_t max_calls)
        : call_table{loop, ids, (2 * max_calls) + 2}, max_calls_{max_calls}
    {
    }

    /// How many calls have a caller that still waits.
    [[nodiscard]] std::size_t awaited() const noexcept { return awaited_; }
    [[nodiscard]] bool has_room() const noexcept { return !is_full() && awaited_ < max_calls_; }

    void begin_wait() noexcept { ++awaited_; }
    void end_wait() noexcept { --awaited_; }

    /// For an abandoned datagram, whose reply may never come: its id is freed after a while.
    void quarantine(std::uint64_t serial);

    /// For a call that finds the table full. Frees the ids whose quarantine is over.
    void reclaim_ids();

    /// Whether to drop a stream's connection, which is the only way to free the ids of requests
    /// that the peer will never answer. That ends the calls in flight, so it waits until they are
    /// outnumbered and an id is needed. Ask once a turn.
    [[nodiscard]] bool needs_reset() noexcept;

    /// As `clear`.
    [[nodiscard]] std::vector<entry> take_all();

private:
    struct quarantined {
        std::uint64_t serial;
        time_point until;
    };

    void end_quarantines();

    std::size_t max_calls_;
    std::size_t awaited_ = 0;
    bool ran_out_of_ids_ = false;
    std::deque<quarantined> quarantined_;
};

} // namespace act::detail
