// What happens to handlers and tickets when their demultiplexer is destroyed.

#include <act/core/detail/dispatcher.hpp>
#include <act/core/detail/feed.hpp>

namespace act::detail {

void dispatcher::close() noexcept
{
    check_thread();
    closed_ = true;
    shut_down_ = true;
    observer_ = nullptr;
    end_notice_.give();
    if (in_turn()) {
        current_dispatcher = nullptr; // From here on, every ticket comes by mail.
    }
    remains_.self = shared_from_this();
    for (task* letter = inbox_.close(); letter != nullptr; letter = letter->next_in_stack) {
        if (letter->ops->kind == task_kind::record) {
            static_cast<record*>(letter)->holder = holder::nobody;
        }
    }
    for (task_list* queue :
         {&ready_, &dispatching_, &unstamped_, &due_, &end_of_turn_, &ending_, &at_shutdown_}) {
        queue->clear();
    }
    wheel_.clear();
    scopes_.clear();
    stopped_.clear();
    next_stopped_ = 0;

    // The caller may destroy these records as soon as this returns.
    std::vector<cancel_hook*> hooks;
    while (pointer_record* const released = pointers_.any()) {
        release(*released);
        if (released->hook != nullptr) {
            hooks.push_back(std::exchange(released->hook, nullptr));
        }
        strip(*released);
        if (released->holder != holder::ticket) {
            released->typed().drop_value(pool_, *released);
        }
    }
    // Only now, since a hook's captures may own those records.
    for (cancel_hook* const hook : hooks) {
        hook->destroy(pool_);
    }
    while (!at_close_.empty()) {
        task& last = at_close_.pop_front();
        last.ops->run(*this, last);
    }
    // A handler that destroys its own loop is still running, so its turn does the rest.
    if (!turn_is_on_this_thread()) {
        destroy_handlers();
    }
}

// Hooks are not called: they may point into objects that were destroyed before the proactor.
void dispatcher::strip(record& dead) noexcept
{
    if (dead.holder == holder::ticket) {
        ++remains_.tickets_out;
    }
    if (feed* const items = dead.feed.exchange(nullptr, std::memory_order_acquire)) {
        remains_.feeds.push_back(items);
    }
    // A child's handler has this ticket, if it is to answer, and dies when its own service lets go.
    dead.flags.held |= dead.has_holding_children();
    if (extras* const released = std::exchange(dead.extras, nullptr)) {
        destroy_extras(released, dead.flags.observed);
        dead.flags.observed = false;
    }
    set_hook(dead, nullptr);
}

void dispatcher::destroy_handlers() noexcept
{
    slots_.for_each_in_use([this](record& dead) {
        strip(dead);
        const bool ticket_is_out = dead.holder == holder::ticket;
        // The handler of a held operation may own memory that its service is still using.
        if (dead.phase != phase::delivered && !(ticket_is_out && dead.flags.held)) {
            dead.phase = phase::delivered;
            dead.typed().drop_handler(pool_, dead);
        }
        if (!ticket_is_out) {
            dead.typed().drop_value(pool_, dead);
        }
    });
    for (feed* const items : std::exchange(remains_.feeds, {})) {
        items->retire();
    }
    bury_returned(inbox_.acquire());
}

void dispatcher::mail_slot(record& answered) noexcept
{
    mail_ticket(&answered, inbox_.acquire());
}

void dispatcher::mail_ticket(record* answered, inbox::lock held) noexcept
{
    if (!inbox_.is_closed(held)) {
        inbox_.push(held, *answered);
        return;
    }
    ++remains_.returned_tickets;
    if (answered != nullptr) {
        answered->next_in_stack = std::exchange(remains_.returned_slots, answered);
    }
    if (!std::exchange(remains_.being_buried, true)) {
        bury_returned(std::move(held));
    }
}

// A loop, not recursion: each handler destroyed here may drop the next ticket of a chain.
void dispatcher::bury_returned(inbox::lock held) noexcept
{
    while (remains_.returned_tickets != 0) {
        remains_.tickets_out -= std::exchange(remains_.returned_tickets, 0);
        task* next = std::exchange(remains_.returned_slots, nullptr);
        held.unlock();
        while (next != nullptr) {
            auto& dead = static_cast<record&>(*std::exchange(next, next->next_in_stack));
            if (dead.phase != phase::delivered) {
                dead.typed().drop_handler(pool_, dead);
            }
            dead.typed().drop_value(pool_, dead);
        }
        held.lock();
    }
    remains_.being_buried = false;
    const std::shared_ptr<dispatcher> last =
        remains_.tickets_out == 0 ? std::move(remains_.self) : nullptr;
    held.unlock();
}

} // namespace act::detail
