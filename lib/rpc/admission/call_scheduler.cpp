#include "rpc/admission/call_scheduler.hpp"

#include <act/asio.hpp>

#include ACT_ASIO_HEADER(post.hpp)

#include <algorithm>

namespace act::rpc::detail {

void call_scheduler::begin_batch(participant& reader) noexcept
{
    // Between two reads of one peer the loop has seen to the others, so a new slice begins.
    if (reader.round_ == round_ && !is_posted_) {
        ++round_;
        slice_time_ = {};
    }
    reader.round_ = round_;
    checked_at_ = loop_.now();
    batch_time_ = {};
    untimed_calls_ = 0;
}

void call_scheduler::time_calls(participant& caller, method_load& load)
{
    const time_point before = std::exchange(checked_at_, loop_.now());
    const clock::duration elapsed = checked_at_ - before;
    const unsigned calls = std::exchange(untimed_calls_, 0);
    const clock::duration cost = load.cost >= costly ? elapsed : elapsed / calls;
    load.cost = std::exchange(load.is_timed, true) ? ((3 * load.cost) + cost) / 4 : cost;
    charge(caller, elapsed);
    time_in_methods_ += elapsed;
    batch_time_ += elapsed;
    slice_time_ += elapsed;
    if (is_slice_over()) {
        post_slice();
    }
}

// A peer that is served while others wait has used the least. If none waits, its time is forgiven.
void call_scheduler::charge(participant& caller, clock::duration time) noexcept
{
    const clock::duration before = std::max(caller.time_used_, least_used_);
    least_used_ = ready_.empty() ? before : std::clamp(ready_.begin()->first, least_used_, before);
    caller.time_used_ = before + time;
}

void call_scheduler::request_turn(participant& waiting)
{
    if (!waiting.place_) {
        waiting.time_used_ = std::max(waiting.time_used_, least_used_);
        post_slice();
        waiting.place_ = ready_.emplace(waiting.time_used_, &waiting);
    }
}

void call_scheduler::withdraw(participant& leaving) noexcept
{
    if (const auto place = std::exchange(leaving.place_, std::nullopt)) {
        ready_.erase(*place);
    }
}

// Asio polls its sockets behind a first post, and the second goes behind the reads that it finds.
void call_scheduler::post_slice()
{
    if (is_posted_) {
        return;
    }
    asio::post(loop_.get_executor(), [weak = weak_from_this(), executor = loop_.get_executor()] {
        asio::post(executor, [weak] {
            if (const auto self = weak.lock(); self && !self->loop_.is_closed()) {
                self->loop_.run_in_turn([&self] { self->run_slice(); });
            }
        });
    });
    is_posted_ = true;
}

void call_scheduler::run_slice()
{
    is_posted_ = false;
    slice_time_ = {};
    if (!ready_.empty()) {
        post_slice();
    }
    while (!ready_.empty() && !is_slice_over() && !loop_.is_closed()) {
        participant& next = *ready_.begin()->second;
        withdraw(next);
        checked_at_ = loop_.now();
        untimed_calls_ = 0;
        next.take_turn();
    }
}

} // namespace act::rpc::detail
