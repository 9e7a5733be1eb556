#include "services/job_lanes.hpp"

#include <new>

namespace act::detail {

job_lanes::lane& job_lanes::lane_of(const void* peer) noexcept
{
    if (const auto found = others_.find(peer); found != others_.end()) {
        return found->second;
    }
    if (first_.jobs.empty()) {
        first_.peer = peer;
        return first_;
    }
    try {
        lane& added = others_[peer];
        added.peer = peer;
        turns_.push_back(added);
        return added;
    } catch (const std::bad_alloc&) {
        return first_; // Its jobs still run, though behind another peer's.
    }
}

job& job_lanes::pop_in_turn() noexcept
{
    job* found = nullptr;
    while (found == nullptr) {
        lane& next = turns_.front();
        turns_.push_back(next);
        if (!next.jobs.empty()) {
            found = &next.jobs.pop_front();
        }
        if (next.jobs.empty() && &next != &first_) {
            others_.erase(others_.find(next.peer));
        }
    }
    return *found;
}

void job_lanes::take_all(list<job>& into) noexcept
{
    turns_.for_each([&](lane& each) { into.append(each.jobs); });
    others_.clear();
}

} // namespace act::detail
