// How a service's answer is taken in, or refused.

#include "core/cancellation.hpp"
#include "core/reclaimer.hpp"

#include <act/core/detail/group_state.hpp>
#include <act/core/detail/item_queue.hpp>

namespace act::detail {

// Each remote call has a hook, and most have nothing else that is unusual.
void dispatcher::take_hooked_ticket(record& answered) noexcept
{
    if (answered.side_record == nullptr && accept_whatever_hook(answered)) [[likely]] {
        push_ready(answered);
        std::exchange(answered.hook, nullptr)->destroy(pool());
    } else {
        take_ticket_slowly(answered);
    }
}

[[gnu::noinline]] void dispatcher::take_ticket_slowly(record& answered) noexcept
{
    if (answered.has_item_queue() &&
        answered.items.load(std::memory_order_acquire)->is_in_inbox()) {
        collect(); // The item queue must be out of the inbox before it can be freed.
    }
    // An operation that waited for its children is queued when the last one finishes. That child's
    // handler may still bring the result, which is then reported.
    const bool handler_waits = answered.phase == phase::waiting ||
                               (answered.phase == phase::ready && answered.side_record != nullptr &&
                                answered.side_record->waited_for_children);
    if (answered.answer == answer::released && handler_waits) {
        answered.holder = holder::bare_token;
        return;
    }
    answered.holder = holder::nobody;
    cancel_hook* const hook = std::exchange(answered.hook, nullptr);
    if (handler_waits) {
        answered.answered = true;
        const item_queue* const items = answered.items.load(std::memory_order_acquire);
        if (items == nullptr || !items->has_items() || answered.flags.muted ||
            (answered.is_stopped() && !answered.flags.held) ||
            (answered.side_record != nullptr && answered.side_record->forced)) {
            cancellation_->make_ready(answered);
            const group_state* const group =
                answered.side_record != nullptr ? answered.side_record->group : nullptr;
            if (group != nullptr && group->serves_peer_ && answered.phase == phase::ready) {
                push_urgent(answered);
            }
        }
    } else {
        if (answered.answer != answer::dropped && answered.answer != answer::released) {
            count_stale();
            late_results_ += answered.answer == answer::value ? 1 : 0;
        }
        if (answered.phase == phase::delivered) {
            release_delivered(answered);
        }
    }
    // Last, since its captures may own other tickets.
    if (hook != nullptr) {
        hook->destroy(pool());
    }
}

void dispatcher::post_slot(record& answered) noexcept
{
    post_ticket(&answered, inbox_.acquire());
}

void dispatcher::post_ticket(record* answered, inbox::lock held) noexcept
{
    if (inbox_.is_closed(held)) {
        reclaimer_->take_ticket(answered, std::move(held));
    } else {
        inbox_.push(held, *answered);
    }
}

void dispatcher::collect_messages() noexcept
{
    handle_unread();
    // Messages come newest first. Plain answers are put in order in the one pass that takes them
    // in.
    task_list newest;
    task* older = inbox_.take();
    while (older != nullptr && older->ops->kind == task_kind::record &&
           accept_if_plain(static_cast<record&>(*older))) {
        newest.push_front(*std::exchange(older, older->next_in_stack));
    }
    while (older != nullptr) {
        task& message = *std::exchange(older, older->next_in_stack);
        message.next_in_stack = std::exchange(unread_, &message);
    }
    handle_unread();
    push_ready(newest);
}

void dispatcher::handle_unread() noexcept
{
    while (unread_ != nullptr) {
        task& message = *std::exchange(unread_, unread_->next_in_stack);
        if (message.ops->kind == task_kind::record) {
            take_ticket(static_cast<record&>(message));
        } else if (message.ops->kind == task_kind::item_queue) {
            static_cast<item_queue&>(message).arrive(*this);
        } else {
            run_soon(message);
        }
    }
}

record* dispatcher::find_answerable(token token, const void* type) noexcept
{
    if (is_closed()) {
        return nullptr;
    }
    check_thread();
    collect();
    record* const found = slots().find(token);
    if (found != nullptr && found->phase == phase::waiting &&
        (type == nullptr || same_type(type, found->typed().type))) {
        const bool can_be_forced =
            found->holder == holder::ticket && !found->flags.held && !found->is_stopped();
        if (found->holder == holder::bare_token || can_be_forced) {
            return found;
        }
    }
    count_stale();
    return nullptr;
}

void dispatcher::force_outcome(record& target, forced_outcome outcome)
{
    side_record_of(target).forced = std::make_unique<forced_outcome>(std::move(outcome));
    cancellation_->stop(target, errc::cancelled);
    cancellation_->notify_unless_deeply_nested();
}

bool dispatcher::cancel(token token) noexcept
{
    if (is_closed()) {
        return false;
    }
    check_thread();
    collect();
    record* const target = slots().find(token);
    return target != nullptr && cancel(*target);
}

bool dispatcher::cancel(record& target) noexcept
{
    check_thread();
    collect();
    const bool stopped = cancellation_->stop(target, errc::cancelled);
    cancellation_->notify_unless_deeply_nested();
    return stopped;
}

void dispatcher::replace_hook(record& target, cancel_hook* hook) noexcept
{
    if (cancel_hook* const replaced = std::exchange(target.hook, nullptr)) {
        replaced->destroy(pool());
    }
    if (hook != nullptr && target.is_stopped()) {
        hook->call(target.stop_reason());
        hook->destroy(pool());
    } else {
        target.hook = hook;
    }
}

void dispatcher::set_paused(token token, bool paused)
{
    check_thread();
    record* const target = is_closed() ? nullptr : find_any(token);
    if (target == nullptr || target->flags.paused == paused) {
        return;
    }
    target->flags.paused = paused;
    if (item_queue* const items = target->items.load(std::memory_order_acquire)) {
        items->unpark(*this);
    }
}

} // namespace act::detail
