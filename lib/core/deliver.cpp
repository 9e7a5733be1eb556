// The untyped part of giving an operation its final event.

#include <act/core/detail/dispatcher.hpp>
#include <act/core/detail/feed.hpp>
#include <act/core/detail/group_state.hpp>

namespace act::detail {
namespace {

act::error service_error(const record& ended) noexcept
{
    switch (ended.answer) {
    case answer::value:
        return {};
    case answer::error:
    case answer::error_and_value:
        return ended.error();
    default:
        return errc::abandoned;
    }
}

act::error final_error(const record& ended) noexcept
{
    if (ended.extras != nullptr && ended.extras->verdict) {
        return ended.extras->verdict->error;
    }
    const errc stop = ended.stop_reason();
    if (!ended.answered) {
        return stop;
    }
    act::error error = service_error(ended);
    if (stop == errc{}) {
        return error;
    }
    // The service gave up because it was told to, so the cause is the answer.
    const bool gave_up = error == errc::abandoned || error == std::errc::operation_canceled;
    const bool revoked = ended.flags.revocable && stop != errc::timed_out;
    if (gave_up || revoked) {
        return stop;
    }
    return error;
}

} // namespace

act::error dispatcher::settle_error(const record& ended) noexcept
{
    act::error error = final_error(ended);
    if (error == errc::timed_out) {
        ++counts_.timed_out;
    } else if (error == errc::cancelled) {
        ++counts_.cancelled;
    } else if (error == errc::abandoned) {
        ++counts_.abandoned;
    }
    return error;
}

statistics dispatcher::stats() const noexcept
{
    statistics current = counts_;
    current.started = started_;
    current.finished = finished_;
    current.pending = pending();
    return current;
}

void dispatcher::release_extras(record& ended) noexcept
{
    if (observer_ != nullptr) [[unlikely]] {
        report_end(ended);
    }
    const bool observed = ended.flags.observed;
    ended.flags.observed = false;
    extras* const released = std::exchange(ended.extras, nullptr);
    // Nobody is left to want the children's work. Those of a parent that answered carry on.
    if (ended.answered && ended.answer == answer::dropped && !released->children.empty()) {
        collect();
        cancel_children(*released);
    }
    released->children.for_each([](extras& child) { child.parent = nullptr; });
    leave_parent(*released);
    if (released->group != nullptr) {
        released->group->leave(*released);
    }
    destroy_extras(released, observed);
}

void dispatcher::report_end(const record& ended) noexcept
{
    if (const observation* const seen = ended.observed()) {
        observer_->ended(*seen, &ended, final_error(ended));
    }
    if (pending() == 0) {
        observer_->fell_idle();
    }
}

void dispatcher::release_feed(record& ended) noexcept
{
    ended.feed.exchange(nullptr, std::memory_order_relaxed)->retire();
}

void dispatcher::release_delivered(record& ended) noexcept
{
    if (ended.has_feed()) {
        release_feed(ended);
    }
    if (!orphans_.empty()) {
        const inbox::lock held = inbox_.acquire();
        orphans_.remove(ended);
    }
    ended.typed().drop_value(pool_, ended);
    slots_.release(ended);
}

bool dispatcher::discard_if_muted(pointer_record& ended) noexcept
{
    collect();
    notify_stopped();
    if (!ended.flags.muted || ended.holder != holder::nobody) {
        return false;
    }
    ended.task::unlink();
    static_cast<void>(settle_error(ended));
    static_cast<void>(finish(ended));
    ended.typed().drop_value(pool_, ended);
    release(ended);
    notify_stopped();
    request_turn();
    return true;
}

} // namespace act::detail
