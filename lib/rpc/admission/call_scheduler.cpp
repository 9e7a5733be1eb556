#include "rpc/admission/call_scheduler.hpp"

#include <act/asio.hpp>

#include ACT_ASIO_HEADER(post.hpp)

#include <algorithm>

namespace act::rpc::detail {

call_scheduler::call_scheduler(initiator loop)
    : loop_{std::move(loop)},
      pace_{loop_, [this] { shared_from_this()->run_paced(); }},
      lateness_{loop_},
      place_freed_{loop_, [this] { offer_places(/*even_if_full=*/false); }},
      limit_check_{loop_, [this] {
                       limit_check_.after(slice);
                       offer_places(/*even_if_full=*/true);
                   }}
{
}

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
        // Large requests must be read as fast as they come, or they would age unseen.
        if (slice_time_ - elapsed < slice) {
            reading_until_ = checked_at_ + (slice_time_ / 4);
        }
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

void call_scheduler::request_turn_at(participant& waiting, time_point when)
{
    if (const auto place = std::exchange(waiting.paced_place_, std::nullopt)) {
        paced_.erase(*place);
    }
    waiting.paced_place_ = paced_.emplace(when, &waiting);
    pace_.at(paced_.begin()->first);
}

void call_scheduler::withdraw(participant& leaving) noexcept
{
    if (const auto place = std::exchange(leaving.place_, std::nullopt)) {
        ready_.erase(*place);
    }
    if (const auto place = std::exchange(leaving.paced_place_, std::nullopt)) {
        paced_.erase(*place);
    }
    if (paced_.empty()) {
        pace_.cancel();
    }
    end_request_for_place(leaving);
}

void call_scheduler::request_place(participant& waiting, const method_load& load)
{
    if (waiting.held_by_ == &load) {
        return;
    }
    end_request_for_place(waiting);
    std::list<participant*> added{&waiting}; // First, so that a failure leaves no empty list.
    std::list<participant*>& peers = held_[&load];
    waiting.held_by_ = &load;
    waiting.held_place_ = added.begin();
    peers.splice(peers.end(), added);
    if (!limit_check_.is_set()) {
        limit_check_.after(slice);
    }
}

void call_scheduler::end_request_for_place(participant& leaving) noexcept
{
    if (leaving.held_by_ == nullptr) {
        return;
    }
    const auto found = held_.find(std::exchange(leaving.held_by_, nullptr));
    found->second.erase(leaving.held_place_);
    if (found->second.empty()) {
        held_.erase(found);
    }
    if (held_.empty()) {
        limit_check_.cancel();
    }
}

void call_scheduler::offer_places(bool even_if_full)
{
    for (const auto& [load, peers] : held_) {
        if (even_if_full || load->is_below_limit()) {
            request_turn(*peers.front());
        }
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
                self->loop_.run_in_turn([&self] { self->on_posted(); });
            }
        });
    });
    is_posted_ = true;
    posted_at_ = loop_.now();
}

void call_scheduler::on_posted()
{
    is_posted_ = false;
    if (std::exchange(has_input_, false) && loop_.now() < reading_until_) {
        post_slice();
        return;
    }
    run_slice();
}

// The slice is not posted, so it comes before the handlers of this turn. If those compute for calls
// that have waited, the next calls do their waiting meanwhile, and the loop does not idle.
void call_scheduler::run_paced()
{
    const time_point now = loop_.now();
    while (!paced_.empty() && paced_.begin()->first <= now) {
        participant& due = *paced_.begin()->second;
        paced_.erase(paced_.begin());
        due.paced_place_.reset();
        request_turn(due);
    }
    if (!paced_.empty()) {
        pace_.at(paced_.begin()->first);
    }
    // Any turn can come here, so the posted slice, and the reads before it, must not be kept
    // waiting.
    if (!is_posted_ || now - posted_at_ < 2 * slice) {
        run_slice();
    }
}

void call_scheduler::run_slice()
{
    slice_time_ = {};
    if (!ready_.empty()) {
        post_slice();
    }
    while (!ready_.empty() && !is_slice_over() && !loop_.is_closed()) {
        participant& next = *ready_.begin()->second;
        ready_.erase(ready_.begin());
        next.place_.reset();
        checked_at_ = loop_.now();
        untimed_calls_ = 0;
        next.take_turn();
        offer_places(/*even_if_full=*/false);
    }
}

} // namespace act::rpc::detail
