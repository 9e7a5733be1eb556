#include "core/reclaimer.hpp"

#include <act/core/detail/item_queue.hpp>

namespace act::detail {

void reclaimer::release_pointer_records() noexcept
{
    keep_alive_ = loop_.shared_from_this();
    for (task* message = loop_.inbox().close(); message != nullptr;
         message = message->next_in_stack) {
        if (message->ops->kind == task_kind::record) {
            static_cast<record*>(message)->holder = holder::nobody;
        }
    }
    std::vector<cancel_hook*> hooks;
    while (pointer_record* const released = loop_.pointers().any()) {
        loop_.release(*released);
        if (released->hook != nullptr) {
            hooks.push_back(std::exchange(released->hook, nullptr));
        }
        detach(*released);
        if (released->holder != holder::ticket) {
            released->typed().drop_value(loop_.pool(), *released);
        }
    }
    // Only now, since a hook's captures may own those records.
    for (cancel_hook* const hook : hooks) {
        hook->destroy(loop_.pool());
    }
}

// Hooks are not called: they may point into objects that were destroyed before the proactor.
void reclaimer::detach(record& dead) noexcept
{
    if (dead.holder == holder::ticket) {
        ++tickets_out_;
    }
    if (item_queue* const items = dead.items.exchange(nullptr, std::memory_order_acquire)) {
        item_queues_.push_back(items);
    }
    // A child's service may hold this handler's memory. The child's handler then has this ticket,
    // and drops it when that service lets go.
    dead.flags.held |= dead.has_holding_children();
    loop_.destroy_side_record(dead);
    loop_.set_hook(dead, nullptr);
}

void reclaimer::destroy_handlers() noexcept
{
    loop_.slots().for_each_in_use([this](record& dead) {
        detach(dead);
        const bool ticket_is_out = dead.holder == holder::ticket;
        // The handler of a held operation may own memory that its service is still using.
        if (dead.phase != phase::delivered && !(ticket_is_out && dead.flags.held)) {
            dead.phase = phase::delivered;
            dead.typed().drop_handler(loop_.pool(), dead);
        }
        if (!ticket_is_out) {
            dead.typed().drop_value(loop_.pool(), dead);
        }
    });
    for (item_queue* const items : std::exchange(item_queues_, {})) {
        items->retire();
    }
    reclaim_returned(loop_.inbox().acquire());
}

void reclaimer::take_ticket(record* answered, inbox::lock held) noexcept
{
    ++returned_tickets_;
    if (answered != nullptr) {
        answered->next_in_stack = std::exchange(returned_slots_, answered);
    }
    if (!std::exchange(is_reclaiming_, true)) {
        reclaim_returned(std::move(held));
    }
}

// A loop, not recursion: each handler destroyed here may drop the next ticket of a chain.
void reclaimer::reclaim_returned(inbox::lock held) noexcept
{
    while (returned_tickets_ != 0) {
        tickets_out_ -= std::exchange(returned_tickets_, 0);
        task* next = std::exchange(returned_slots_, nullptr);
        held.unlock();
        while (next != nullptr) {
            auto& dead = static_cast<record&>(*std::exchange(next, next->next_in_stack));
            if (dead.phase != phase::delivered) {
                dead.typed().drop_handler(loop_.pool(), dead);
            }
            dead.typed().drop_value(loop_.pool(), dead);
        }
        held.lock();
    }
    is_reclaiming_ = false;
    const std::shared_ptr<dispatcher> last = tickets_out_ == 0 ? std::move(keep_alive_) : nullptr;
    held.unlock();
}

} // namespace act::detail
