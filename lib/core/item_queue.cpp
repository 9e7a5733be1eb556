#include <act/core/detail/item_queue.hpp>

#include "core/cancellation.hpp"

namespace act::detail {
namespace {

act::error stream_not_read()
{
    return {errc::unsupported, "the result is a stream, and this handler can run only once: "
                               "read it with loop.by_index(handler) or a completion_queue"};
}

/// An operation's final event waits for its items. Call this once none is left.
void end_if_answered(dispatcher& loop, record& owner) noexcept
{
    if (owner.phase == phase::waiting && owner.answered) {
        loop.cancellation().make_ready(owner);
    }
}

} // namespace

const task_ops item_queue::queue_ops{&item_queue::run, task_kind::item_queue};

item_queue::item_queue(record& owner) noexcept
    : owner_{owner}, limits_bytes_{owner.answer == answer::none_with_byte_limit}
{
    ops = &queue_ops;
}

bool item_queue::is_full() const noexcept
{
    return filling_ + delivering_ >= capacity_ ||
           (limits_bytes_ && filling_bytes_ + delivering_bytes_ >= byte_limit);
}

bool item_queue::reserve() noexcept
{
    if (is_full()) {
        was_full_ = true;
        return false;
    }
    ++filling_;
    return true;
}

void item_queue::reserve_or_pause(dispatcher& loop, token source)
{
    const bool had_no_room = is_full();
    ++filling_;
    // A pause reaches the source at once, even with room left, since the items may each be large.
    if (had_no_room || owner_.flags.paused) {
        was_full_ = true;
        loop.set_paused(source, true);
        on_room_ = [&loop, source] { loop.set_paused(source, false); };
    }
}

void item_queue::send(dispatcher& loop, const inbox::lock& held) noexcept
{
    if (held) {
        in_inbox_ = true;
        loop.inbox().push(held, *this);
    } else {
        loop.run_soon(*this);
    }
}

void item_queue::arrive(dispatcher& loop) noexcept
{
    in_inbox_ = false;
    loop.run_soon(*this);
}

void item_queue::unpark(dispatcher& loop) noexcept
{
    if (std::exchange(parked_, false)) {
        loop.run_soon(*this);
    }
}

void item_queue::retire() noexcept
{
    unlink();
    retired_ = true;
    if (!running_) {
        delete this;
    }
}

void item_queue::run(dispatcher& loop, task& self)
{
    // A handler may end the operation, which retires this queue, and may throw.
    struct run_guard {
        item_queue& running;

        ~run_guard()
        {
            running.running_ = false;
            if (running.retired_) {
                running.retire();
            }
        }
    };
    const run_guard guard{static_cast<item_queue&>(self)};
    guard.running.running_ = true;
    guard.running.deliver_some(loop);
}

void item_queue::deliver_some(dispatcher& loop)
{
    // Queued again first, so that an exception loses nothing.
    loop.run_soon(*this);
    for (int budget = 64; budget > 0 && !retired_ && !loop.is_closed(); --budget) {
        if (!wants_items()) {
            unlink();
            end_if_answered(loop, owner_);
            return;
        }
        if (undelivered_ == 0) {
            if (!next_batch(loop)) {
                return;
            }
        } else if (owner_.flags.paused && !owner_.is_stopped()) {
            unlink();
            parked_ = true;
            return;
        } else if (source_) {
            const pulled answer = source_->deliver_next(loop, owner_);
            if (answer == pulled::later) {
                return;
            }
            undelivered_ = answer == pulled::item ? 1 : 0;
        } else {
            --undelivered_;
            if (owner_.typed().repeat != nullptr) {
                deliver_next(owner_);
            } else if (owner_.flags.revocable) {
                loop.force_outcome(owner_, {loop.success(), take_next()});
            } else {
                loop.force_outcome(owner_, {stream_not_read(), nullptr});
            }
        }
    }
}

bool item_queue::wants_items() const noexcept
{
    const bool is_forced = owner_.side_record != nullptr && owner_.side_record->forced;
    const bool dropped = owner_.is_stopped() && !owner_.flags.held;
    return owner_.phase == phase::waiting && !owner_.flags.muted && !is_forced && !dropped;
}

bool item_queue::next_batch(dispatcher& loop)
{
    clear_batch();
    auto held = loop.inbox().acquire();
    swap_batches();
    undelivered_ = delivering_ = std::exchange(filling_, 0);
    delivering_bytes_ = std::exchange(filling_bytes_, 0);
    const bool room_again = !is_full() && std::exchange(was_full_, false);
    const bool more = undelivered_ != 0;
    if (!more) {
        awake_ = false;
        unlink();
    }
    held.unlock();

    if (!more) {
        end_if_answered(loop, owner_);
    }
    if (room_again && on_room_) {
        loop.collect(); // A service whose ticket is on its way back may be gone.
        if (owner_.is_open() && owner_.holder == holder::ticket) {
            on_room_();
        }
    }
    return more;
}

} // namespace act::detail
