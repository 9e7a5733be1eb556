#include <act/core/detail/feed.hpp>

#include <act/core/detail/dispatcher.hpp>

namespace act::detail {
namespace {

act::error stream_not_read()
{
    return {errc::unsupported, "the result is a stream, and this handler can run only once: "
                               "read it with loop.by_index(handler) or a completion_queue"};
}

} // namespace

const task_ops feed::feed_ops{&feed::run, task_kind::feed};

feed::feed(record& owner) noexcept : owner_{owner}
{
    ops = &feed_ops;
}

bool feed::reserve() noexcept
{
    if (filling_ + delivering_ >= capacity_) {
        was_full_ = true;
        return false;
    }
    ++filling_;
    return true;
}

void feed::reserve_or_pause(dispatcher& loop, token source)
{
    const bool is_full = filling_ + delivering_ >= capacity_;
    ++filling_;
    // A pause is passed on at once: the capacity counts items, which may each be large.
    if (is_full || owner_.flags.paused) {
        was_full_ = true;
        loop.set_paused(source, true);
        on_room_ = [&loop, source] { loop.set_paused(source, false); };
    }
}

void feed::send(dispatcher& loop, const inbox::lock& held) noexcept
{
    if (held) {
        in_mail_ = true;
        loop.inbox().push(held, *this);
    } else {
        loop.run_soon(*this);
    }
}

void feed::arrive(dispatcher& loop) noexcept
{
    in_mail_ = false;
    loop.run_soon(*this);
}

void feed::unpark(dispatcher& loop) noexcept
{
    if (std::exchange(parked_, false)) {
        loop.run_soon(*this);
    }
}

void feed::retire() noexcept
{
    unlink();
    retired_ = true;
    if (!running_) {
        delete this;
    }
}

void feed::run(dispatcher& loop, task& self)
{
    // A handler can end the operation, and can throw.
    struct run_guard {
        feed& running;

        ~run_guard()
        {
            running.running_ = false;
            if (running.retired_) {
                running.retire();
            }
        }
    };
    const run_guard guard{static_cast<feed&>(self)};
    guard.running.running_ = true;
    guard.running.deliver_some(loop);
}

void feed::deliver_some(dispatcher& loop)
{
    // Queued again first, so that an exception loses nothing.
    loop.run_soon(*this);
    for (int budget = 64; budget > 0 && !retired_ && !loop.is_closed(); --budget) {
        if (!wants_items()) {
            unlink();
            loop.feed_drained(owner_);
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
                loop.overrule(owner_, {loop.success(), take_next()});
            } else {
                loop.overrule(owner_, {stream_not_read(), nullptr});
            }
        }
    }
}

bool feed::wants_items() const noexcept
{
    const bool overruled = owner_.extras != nullptr && owner_.extras->verdict;
    const bool dropped = owner_.is_stopped() && !owner_.flags.held;
    return owner_.phase == phase::waiting && !owner_.flags.muted && !overruled && !dropped;
}

bool feed::next_batch(dispatcher& loop)
{
    clear_batch();
    auto held = loop.inbox().acquire();
    swap_batches();
    undelivered_ = delivering_ = std::exchange(filling_, 0);
    const bool room_again = delivering_ < capacity_ && std::exchange(was_full_, false);
    const bool more = undelivered_ != 0;
    if (!more) {
        awake_ = false;
        unlink();
    }
    held.unlock();

    if (!more) {
        loop.feed_drained(owner_);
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
