#include <act/core/detail/deadline_queue.hpp>

#include "core/deadline_wheel.hpp"

#include <algorithm>

namespace act::detail {

deadline_queue::deadline_queue(driver& source)
    : clock_{source}, wheel_{std::make_unique<deadline_wheel>()}
{
}

deadline_queue::~deadline_queue() = default;

// The child gets its own place on the wheel, since it may outlive a parent that succeeds.
void deadline_queue::inherit(record& child, const record& parent) noexcept
{
    const timeout own = child.flags.timed ? timeout{child.deadline} : timeout::never();
    if (!parent.flags.stamped) {
        start(child, std::min(own.duration(), parent.deadline));
        return;
    }
    const time_point inherited{parent.deadline};
    child.flags.timed = true;
    child.flags.stamped = true;
    insert(child, own.is_finite() ? std::min(inherited, own.after(clock_.now())) : inherited);
}

void deadline_queue::insert(task& timed, time_point when) noexcept
{
    timed.deadline = when.time_since_epoch();
    wheel_->insert(timed);
}

void deadline_queue::advance() noexcept
{
    if (!unstamped_.empty() || wheel_->next_advance()) {
        read_clock();
    }
}

// The next turn may be far off, so a start outside a turn reads the clock. In a long burst only
// every 32nd start does: the last few deadlines may then be late, but none is early.
void deadline_queue::stamp_outside_turn() noexcept
{
    constexpr unsigned burst = 32;
    if (!unstamped_.empty()) {
        ++stamps_outside_turn_;
        if (stamps_outside_turn_ < burst || stamps_outside_turn_ % burst == 0) {
            read_clock();
        }
    }
}

std::optional<time_point> deadline_queue::next_advance() noexcept
{
    return wheel_->next_advance();
}

void deadline_queue::clear() noexcept
{
    unstamped_.clear();
    due_.clear();
    wheel_->clear();
}

void deadline_queue::read_clock() noexcept
{
    last_reading_ = clock_.now();
    wheel_->advance(last_reading_, due_);
    if (unstamped_.empty()) {
        return;
    }
    const clock::duration start = last_reading_.time_since_epoch();
    const clock::duration first_length = unstamped_.front().deadline;
    const clock::duration longest = clock::duration::max() - start;
    bool all_alike = true;
    unstamped_.for_each_unordered([&](task& timed) {
        all_alike &= timed.deadline == first_length;
        timed.deadline = start + std::min(timed.deadline, longest);
        static_cast<record&>(timed).flags.stamped = true;
    });
    // A turn's operations mostly have one timeout, and then go on the wheel in one step.
    if (all_alike && first_length != clock::duration::zero()) {
        wheel_->insert_all(unstamped_);
    }
    while (!unstamped_.empty()) {
        task& timed = unstamped_.front();
        timed.deadline == start ? due_.push_back(timed) : wheel_->insert(timed);
    }
}

} // namespace act::detail
