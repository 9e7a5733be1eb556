// The untyped part of giving an operation its final event.

#include "core/cancellation.hpp"

#include <act/core/detail/group_state.hpp>
#include <act/core/detail/item_queue.hpp>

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
    if (ended.side_record != nullptr && ended.side_record->forced) {
        return ended.side_record->forced->error;
    }
    const errc stop = ended.stop_reason();
    if (!ended.answered) {
        return stop;
    }
    act::error error = service_error(ended);
    if (stop == errc{}) {
        return error;
    }
    // A service that stopped on our cancel or timeout is reported with that reason.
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

void dispatcher::release_side_record(record& ended) noexcept
{
    if (observer_ != nullptr) [[unlikely]] {
        if (const observation* const seen = ended.observed()) {
            observer_->ended(*seen, &ended, final_error(ended));
        }
        if (pending() == 0) {
            observer_->fell_idle();
        }
    }
    const bool is_observed = ended.flags.observed;
    ended.flags.observed = false;
    side_record& released = *std::exchange(ended.side_record, nullptr);
    cancellation_->detach(released);
    if (released.group != nullptr) {
        released.group->leave(released);
    }
    destroy_side_record(released, is_observed);
}

void dispatcher::release_item_queue(record& ended) noexcept
{
    ended.items.exchange(nullptr, std::memory_order_relaxed)->retire();
}

void dispatcher::release_delivered(record& ended) noexcept
{
    if (ended.has_item_queue()) {
        release_item_queue(ended);
    }
    if (!orphans().empty()) {
        const inbox::lock held = inbox_.acquire();
        orphans().remove(ended);
    }
    ended.typed().drop_value(pool(), ended);
    slots().release(ended);
    --kept_;
}

bool dispatcher::discard_if_muted(pointer_record& ended) noexcept
{
    collect();
    cancellation_->notify();
    if (!ended.flags.muted || ended.holder != holder::nobody) {
        return false;
    }
    ended.task::unlink();
    static_cast<void>(settle_error(ended));
    static_cast<void>(finish(ended));
    ended.typed().drop_value(pool(), ended);
    release(ended);
    cancellation_->notify();
    request_turn();
    return true;
}

void dispatcher::abandon(pointer_record& dying, record& placeholder) noexcept
{
    dying.flags.muted = true;
    cancel(dying);

    placeholder.typed().drop_handler(pool(), placeholder);
    placeholder.answer = answer::none;
    placeholder.stop.store(errc::cancelled, std::memory_order_relaxed);
    keep_for_ticket(placeholder);
    placeholder.holder = holder::ticket;
    placeholder.flags = {.muted = true};
    {
        const inbox::lock held = inbox_.acquire();
        orphans().add(dying, placeholder);
    }
    collect();
    if (std::exchange(dying.holder, holder::nobody) == holder::nobody) { // It was back in time.
        release_delivered(placeholder);
    }
    static_cast<void>(discard_if_muted(dying));
}

} // namespace act::detail
