#pragma once

#include <act/services/detail/job.hpp>

#include <unordered_map>

namespace act::detail {

/// The jobs that wait for a thread, in a lane for each peer of a server. Lanes take turns job by
/// job, so one peer's flood does not hold up the others. Jobs for no peer share a lane.
///
/// A job may be unlinked from its lane at any time.
class job_lanes {
public:
    job_lanes() noexcept { turns_.push_back(first_); }

    void append(const void* peer, list<job>& batch) noexcept
    {
        if (!batch.empty()) {
            (peer == first_.peer ? first_ : lane_of(peer)).jobs.append(batch);
        }
    }

    /// There must be a job.
    [[nodiscard]] job& pop() noexcept
    {
        return others_.empty() ? first_.jobs.pop_front() : pop_in_turn();
    }

    void take_all(list<job>& into) noexcept;

private:
    struct lane : list_node<lane> {
        const void* peer = nullptr;
        list<job> jobs;
    };

    [[nodiscard]] lane& lane_of(const void* peer) noexcept;
    [[nodiscard]] job& pop_in_turn() noexcept;

    /// Goes to whichever peer finds it empty, so that one peer at a time needs no allocation.
    lane first_;
    std::unordered_map<const void*, lane> others_;
    list<lane> turns_;
};

} // namespace act::detail
