// How a service's answer is taken in, or refused.

#include <act/core/detail/dispatcher.hpp>
#include <act/core/detail/feed.hpp>

namespace act::detail {

void dispatcher::take_ticket_slowly(record& answered) noexcept
{
    if (answered.has_feed() && answered.feed.load(std::memory_order_acquire)->is_in_mail()) {
        collect(); // The feed must be out of the inbox before it can be freed.
    }
    // The last child that was waited for may bring the result, and work that was done is reported.
    const bool handler_waits = answered.phase == phase::waiting ||
                               (answered.phase == phase::ready && answered.extras != nullptr &&
                                answered.extras->waited_for_children);
    if (answered.answer == answer::released && handler_waits) {
        answered.holder = holder::bare_token;
        return;
    }
    answered.holder = holder::nobody;
    cancel_hook* const hook = std::exchange(answered.hook, nullptr);
    if (handler_waits) {
        answered.answered = true;
        const feed* const items = answered.feed.load(std::memory_order_acquire);
        if (items == nullptr || !items->has_items() || answered.flags.muted ||
            (answered.is_stopped() && !answered.flags.held) ||
            (answered.extras != nullptr && answered.extras->verdict)) {
            make_ready(answered);
        }
    } else {
        if (answered.answer != answer::dropped && answered.answer != answer::released) {
            count_stale();
        }
        if (answered.phase == phase::delivered) {
            release_delivered(answered);
        }
    }
    // Last, since its captures may own other tickets.
    if (hook != nullptr) {
        hook->destroy(pool_);
    }
}

void dispatcher::feed_drained(record& target) noexcept
{
    if (target.phase == phase::waiting && target.answered) {
        make_ready(target);
    }
}

void dispatcher::collect_letters() noexcept
{
    open_letters();
    // Letters come newest first. Plain answers are put in order in the one pass that takes them in.
    task_list newest;
    task* older = inbox_.take();
    while (older != nullptr && older->ops->kind == task_kind::record &&
           accept_if_plain(static_cast<record&>(*older))) {
        newest.push_front(*std::exchange(older, older->next_in_stack));
    }
    while (older != nullptr) {
        task& letter = *std::exchange(older, older->next_in_stack);
        letter.next_in_stack = std::exchange(letters_, &letter);
    }
    open_letters();
    ready_.append(newest);
}

void dispatcher::open_letters() noexcept
{
    while (letters_ != nullptr) {
        task& letter = *std::exchange(letters_, letters_->next_in_stack);
        if (letter.ops->kind == task_kind::record) {
            take_ticket(static_cast<record&>(letter));
        } else if (letter.ops->kind == task_kind::feed) {
            static_cast<feed&>(letter).arrive(*this);
        } else {
            run_soon(letter);
        }
    }
}

record* dispatcher::find_answerable(token token, const void* type) noexcept
{
    if (closed_) {
        return nullptr;
    }
    check_thread();
    collect();
    record* const found = slots_.find(token);
    if (found != nullptr && found->phase == phase::waiting &&
        (type == nullptr || same_type(type, found->typed().type))) {
        const bool overrulable =
            found->holder == holder::ticket && !found->flags.held && !found->is_stopped();
        if (found->holder == holder::bare_token || overrulable) {
            return found;
        }
    }
    count_stale();
    return nullptr;
}

void dispatcher::overrule(record& target, verdict outcome)
{
    extras_of(target).verdict = std::make_unique<verdict>(std::move(outcome));
    stop(target, errc::cancelled);
    notify_unless_deeply_nested();
}

void dispatcher::replace_hook(record& target, cancel_hook* hook) noexcept
{
    if (cancel_hook* const replaced = std::exchange(target.hook, nullptr)) {
        replaced->destroy(pool_);
    }
    if (hook != nullptr && target.is_stopped()) {
        hook->call(target.stop_reason());
        hook->destroy(pool_);
    } else {
        target.hook = hook;
    }
}

void dispatcher::set_paused(token token, bool paused)
{
    check_thread();
    record* const target = closed_ ? nullptr : find_any(token);
    if (target == nullptr || target->flags.paused == paused) {
        return;
    }
    target->flags.paused = paused;
    if (feed* const items = target->feed.load(std::memory_order_acquire)) {
        items->unpark(*this);
    }
}

} // namespace act::detail
