// How an operation is ended early, and how its service and children hear of it.

#include <act/core/detail/dispatcher.hpp>
#include <act/core/detail/feed.hpp>

namespace act::detail {

bool dispatcher::stop(record& target, errc reason) noexcept
{
    if (target.phase == phase::ready) {
        // A timer that is cancelled before its handler runs does not fire, and nor does a deadline.
        const bool revocable =
            target.is_stopped() ? target.stop_reason() == errc::timed_out : target.flags.revocable;
        if (reason != errc::cancelled || !revocable) {
            return false;
        }
        target.stop.store(reason, std::memory_order_relaxed);
        if (target.extras != nullptr) {
            note_stopped(target); // Its children have not heard.
        }
        return true;
    }
    if (!target.is_open()) {
        return false;
    }
    target.stop.store(reason, std::memory_order_relaxed);
    if (target.flags.held) {
        target.unlink();
    } else {
        target.answered = false;
        make_ready(target);
    }
    if (feed* const items = target.feed.load(std::memory_order_acquire)) {
        items->unpark(*this);
    }
    if (target.hook != nullptr || target.extras != nullptr) {
        note_stopped(target);
    }
    request_turn();
    return true;
}

void dispatcher::note_stopped(record& target) noexcept
{
    stopped_.push_back(&target);
    needs_tidying_ = true;
}

void dispatcher::notify_stopped() noexcept
{
    ++notify_depth_;
    while (next_stopped_ < stopped_.size()) {
        // A service whose ticket is on its way back may be gone, and must not be called.
        collect();
        if (next_stopped_ == stopped_.size()) {
            break;
        }
        record& target = *stopped_[next_stopped_++];
        const errc reason = target.stop_reason();
        if (target.extras != nullptr) {
            target.extras->children.for_each([&](extras& child) {
                if (child.owner.is_open()) {
                    stop(child.owner, reason);
                }
            });
        }
        if (cancel_hook* const hook = std::exchange(target.hook, nullptr)) {
            hook->call(reason);
            hook->destroy(pool_);
        }
    }
    stopped_.clear();
    next_stopped_ = 0;
    --notify_depth_;
}

// A hook that cancels expects that service to have heard on return. Past some depth the outer
// call does it, so that a long chain of such hooks cannot overflow the stack.
void dispatcher::notify_unless_deeply_nested() noexcept
{
    if (notify_depth_ < 8) {
        notify_stopped();
    }
}

bool dispatcher::cancel(token token) noexcept
{
    if (closed_) {
        return false;
    }
    check_thread();
    collect();
    record* const target = slots_.find(token);
    return target != nullptr && cancel(*target);
}

bool dispatcher::cancel(record& target) noexcept
{
    check_thread();
    collect();
    const bool stopped = stop(target, errc::cancelled);
    notify_unless_deeply_nested();
    return stopped;
}

void dispatcher::shutdown() noexcept
{
    if (shut_down_) {
        return;
    }
    check_thread();
    collect();
    shut_down_ = true;
    plain_below_ = max_pending_ = 0;
    const auto end = [this](record& target) { stop(target, errc::shut_down); };
    slots_.for_each_in_use(end);
    pointers_.for_each(end);
    notify_stopped();
    end_notice_.give();
    ready_.append(at_shutdown_);
    request_turn();
}

} // namespace act::detail
