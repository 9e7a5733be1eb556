#include "core/cancellation.hpp"

#include <act/core/detail/item_queue.hpp>

namespace act::detail {

bool cancellation::stop(record& target, errc reason) noexcept
{
    if (target.phase == phase::ready) {
        // Until the handler runs, a cancel overrides a timeout, or the result of a timer.
        const bool revocable =
            target.is_stopped() ? target.stop_reason() == errc::timed_out : target.flags.revocable;
        if (reason != errc::cancelled || !revocable) {
            return false;
        }
        target.stop.store(reason, std::memory_order_relaxed);
        if (target.side_record != nullptr) {
            queue_notification(target); // Its children have not heard.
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
    if (item_queue* const items = target.items.load(std::memory_order_acquire)) {
        items->unpark(loop_);
    }
    if (target.hook != nullptr || target.side_record != nullptr) {
        queue_notification(target);
    }
    loop_.request_turn();
    return true;
}

void cancellation::stop_children(side_record& parent, errc reason) noexcept
{
    parent.children.for_each([&](side_record& child) {
        if (child.owner.is_open()) {
            stop(child.owner, reason);
        }
    });
}

void cancellation::queue_notification(record& target) noexcept
{
    stopped_.push_back(&target);
    loop_.request_clean_up();
}

void cancellation::notify() noexcept
{
    ++depth_;
    while (next_ < stopped_.size()) {
        // A service whose ticket is on its way back may be gone, and must not be called.
        loop_.collect();
        if (next_ == stopped_.size()) {
            break;
        }
        record& target = *stopped_[next_++];
        const errc reason = target.stop_reason();
        if (target.side_record != nullptr) {
            stop_children(*target.side_record, reason);
        }
        if (cancel_hook* const hook = std::exchange(target.hook, nullptr)) {
            hook->call(reason);
            hook->destroy(loop_.pool());
        }
    }
    clear();
    --depth_;
}

// A hook that cancels another operation expects its service to be told before the cancel returns.
// Past some depth the outer call tells it, so that a chain of such hooks cannot overflow the stack.
void cancellation::notify_unless_deeply_nested() noexcept
{
    if (depth_ < 8) {
        notify();
    }
}

void cancellation::reserve()
{
    if (stopped_.size() == stopped_.capacity()) {
        stopped_.reserve((2 * stopped_.size()) + 1);
    }
}

void cancellation::clear() noexcept
{
    stopped_.clear();
    next_ = 0;
}

void cancellation::release_spare_memory() noexcept
{
    if (stopped_.capacity() > 1024) {
        stopped_ = std::vector<record*>{};
    }
}

void cancellation::hold(record& target) noexcept
{
    target.flags.held = true;
    if (target.phase == phase::ready) { // Refused or cancelled before its service saw it.
        target.phase = phase::waiting;
        target.unlink();
    }
    // `is_holding` stays set until the operation finishes, so that each ancestor is visited once,
    // and so that a result on its way up a chain is waited for too.
    for (side_record* child = target.side_record;
         child != nullptr && child->parent != nullptr && !child->is_holding;
         child = child->parent) {
        child->is_holding = true;
        ++child->parent->holding_children;
        if (record& above = child->parent->owner; above.phase == phase::ready) {
            waits_for_children(above);
        }
    }
}

bool cancellation::waits_for_children(record& ended) noexcept
{
    if (!ended.is_stopped() && !ended.was_dropped()) {
        return false;
    }
    ended.side_record->waited_for_children = true;
    ended.phase = phase::waiting;
    ended.unlink();
    if (!ended.is_stopped()) {
        stop_children(*ended.side_record, errc::cancelled);
    }
    return true;
}

void cancellation::detach(side_record& finished) noexcept
{
    // Nobody wants the work of an abandoned operation's children. Those of one that was answered
    // carry on.
    if (finished.owner.was_dropped() && !finished.children.empty()) {
        loop_.collect();
        stop_children(finished, errc::cancelled);
    }
    finished.children.for_each([](side_record& child) { child.parent = nullptr; });
    side_record* const parent = finished.parent;
    if (parent != nullptr && finished.is_holding && --parent->holding_children == 0 &&
        parent->waited_for_children) {
        make_ready(parent->owner);
    }
}

} // namespace act::detail
