#include "overload/caller.hpp"

#include "harness/check.hpp"

#include <algorithm>
#include <utility>

namespace bench::overload {

caller::caller(std::vector<clock::duration> due, clock::duration timeout)
    : due_{std::move(due)}, timeout_{timeout}, ended_(due_.size() + 1)
{
    std::ranges::sort(due_);
}

void caller::run(const starter& start, const waiter& wait)
{
    // One call goes first, so that connecting is not measured.
    ++pending_;
    start(due_.size(), clock::now() + long_timeout);
    drain(wait);

    origin_ = clock::now();
    for (std::size_t call = 0; call < due_.size(); ++call) {
        const auto due = origin_ + due_[call];
        while (clock::now() < due) {
            wait(due);
        }
        ++pending_;
        start(call, due + timeout_);
    }
    drain(wait);
}

void caller::drain(const waiter& wait) const
{
    const auto too_late = clock::now() + 2 * long_timeout;
    while (pending_ > 0) {
        check(clock::now() < too_late, "a call was lost");
        wait(clock::now() + std::chrono::milliseconds{1});
    }
}

void caller::finish(std::uint64_t call, std::optional<std::uint64_t> reply)
{
    check(!ended_.at(call), "a call ended twice");
    check(!reply || *reply == reply_to(call), "a reply is not that of its call");
    ended_[call] = true;
    --pending_;
    const auto now = clock::now() - origin_;
    if (reply && call < due_.size() && now <= due_[call] + timeout_) {
        successes_.push_back({.due = due_[call], .ended = now});
    }
}

} // namespace bench::overload
