#pragma once

#include <act/core/detail/delivery.hpp>
#include <act/core/detail/mistakes.hpp>
#include <act/core/operation.hpp>
#include <act/core/ticket.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

namespace act {

/// Issues tokens and takes them back: what a demultiplexer and a proactor have in common.
/// Every member belongs to the loop's thread or strand, and none runs a handler.
class issuer {
public:
    /// Starts an operation under an index token. `handler(event<T>)` gets one final event, even if
    /// the start is refused.
    template <class T, class Handler>
    [[nodiscard]] ticket<T> start(Handler&& handler, const options& chosen = {}) const
    {
        using stored_handler = std::decay_t<Handler>;
        detail::dispatcher& loop = *dispatcher_;
        if (loop.is_closed()) [[unlikely]] {
            return {};
        }
        loop.check_thread();
        detail::record& slot = loop.slots().acquire();
        detail::slot_delivery<T, stored_handler>::prepare(loop, slot,
                                                          std::forward<Handler>(handler));
        loop.admit(slot, chosen, {});
        return {loop, reinterpret_cast<std::uintptr_t>(&slot)};
    }

    /// \cond
    template <class T, class Handler>
        requires(!detail::handler_of<Handler, T>)
    [[nodiscard]] ticket<T> start(Handler&& /*handler*/, const options& /*chosen*/ = {}) const
    {
        detail::refuse_handler<T, Handler>();
        return {};
    }
    /// \endcond

    /// Starts an operation under a pointer token. A `record` in flight stops the program.
    template <class T>
    [[nodiscard]] ticket<T> start(operation<T>& record, const options& chosen = {}) const
    {
        detail::dispatcher& loop = *dispatcher_;
        if (loop.is_closed()) [[unlikely]] {
            return {};
        }
        if (record.in_flight()) [[unlikely]] {
            detail::fatal("an act::operation was started while in flight");
        }
        loop.check_thread();
        loop.admit(static_cast<detail::pointer_record&>(record), chosen);
        return {loop, detail::orphans::ticket_address(record)};
    }

    /// Completes an operation by its bare token. False, and counted as stale, if the token is
    /// stale, made up, a pointer, of another result type, or held by a service that still has its
    /// ticket. Any other ticket that is still out is cancelled, and so are the children, which were
    /// working towards an answer that is no longer wanted.
    template <class T>
    bool complete(token token, T value) const
    {
        return answer<T>(token, &detail::type_identity<T>, dispatcher_->success(), &value);
    }

    bool complete(token token) const
    {
        detail::no_value nothing;
        return answer<void>(token, &detail::type_identity<void>, dispatcher_->success(), &nothing);
    }

    /// Fails an operation of any result type by its bare token. Refuses as `complete` does.
    bool fail(token token, act::error error) const
    {
        return answer<void>(token, nullptr, error ? error : errc::failed, nullptr);
    }

    /// Cancels an operation and its children. False, and harmless, if it has ended, however long
    /// ago. A pointer token is reused, so that kind is cancelled through its `operation`.
    bool cancel(token token) const noexcept { return dispatcher_->cancel(token); }

    /// The time to an operation's deadline. Zero once it has ended or been stopped; not set if it
    /// has no deadline, and for the null token.
    [[nodiscard]] timeout time_left(token token) const
    {
        dispatcher_->check_thread();
        return dispatcher_->time_left(token);
    }

    /// Holds back the items of a repeating operation, so that its service meets `emitted::full`.
    void pause(token token) const { dispatcher_->set_paused(token, true); }
    void resume(token token) const { dispatcher_->set_paused(token, false); }

    /// Ends everything pending, and every later start, as `errc::shut_down`.
    void shutdown() const noexcept { dispatcher_->shutdown(); }

    /// True after `shutdown()`, and after the demultiplexer or proactor is destroyed.
    [[nodiscard]] bool is_shut_down() const noexcept { return dispatcher_->is_shut_down(); }

    [[nodiscard]] statistics stats() const noexcept { return dispatcher_->stats(); }

    /// The time on the clock that deadlines follow. Any thread, for a proactor.
    [[nodiscard]] time_point now() const noexcept { return dispatcher_->now(); }

    /// Whether both are handles to one loop. Any thread.
    friend bool operator==(const issuer&, const issuer&) noexcept = default;

    // The rest is for authors of services.

    /// True once the demultiplexer or proactor is destroyed. Any thread.
    [[nodiscard]] bool is_closed() const noexcept { return dispatcher_->is_closed(); }

    /// Whether this thread is in one of this loop's turns. Any thread.
    [[nodiscard]] bool in_turn() const noexcept { return dispatcher_->in_turn(); }

    /// Whether `work` is a ticket of this loop. Any thread.
    [[nodiscard]] bool issued(const any_ticket& work) const noexcept
    {
        return work.owner_ == dispatcher_.get();
    }

    /// Whether `token` is the index token of an operation that is still in this loop's table.
    [[nodiscard]] bool has_index_token(token token) const noexcept
    {
        return dispatcher_->slots().find(token) != nullptr;
    }

    /// Whether that operation has yet to be answered or ended.
    [[nodiscard]] bool is_waiting(token token) const noexcept
    {
        const detail::record* const found = dispatcher_->slots().find(token);
        return found != nullptr && found->is_open();
    }

    [[nodiscard]] bool is_paused(token token) const noexcept
    {
        const detail::record* const found = dispatcher_->slots().find(token);
        return found != nullptr && found->flags.paused;
    }

    /// As `any_ticket::default_timeout`, for one who has handed the ticket on.
    void default_timeout(token token, timeout length) const noexcept
    {
        detail::record* const found = dispatcher_->slots().find(token);
        if (found != nullptr && !found->flags.timed) {
            any_ticket::set_timeout(*dispatcher_, *found, length);
        }
    }

    /// Takes in the tickets that were given back outside a turn, and destroys their cancel hooks.
    void collect_tickets() const noexcept { dispatcher_->collect(); }

    /// Counts an answer that came for no pending operation, in `statistics::stale`.
    void count_stale() const noexcept { dispatcher_->count_stale(); }

    /// Counts a call that a server refused as overloaded, in `statistics::shed`.
    void count_shed() const noexcept { dispatcher_->count_shed(); }

    /// Moves `statistics::bytes_in_use` up or down.
    void count_bytes(std::int64_t change) const noexcept { dispatcher_->count_bytes(change); }

    /// How many more operations may start before `limits::max_pending` refuses one. Zero after a
    /// shutdown.
    [[nodiscard]] std::size_t room() const noexcept { return dispatcher_->room(); }

    /// Frees the memory that a burst of operations took and that none uses now. Call it from an
    /// alarm, from a handler or between turns. Its time is in proportion to the memory that is
    /// held.
    void release_spare_memory() const noexcept { dispatcher_->release_spare_memory(); }

    /// Random numbers from the loop's driver, which makes them repeatable in a simulation.
    void fill_random(std::span<std::byte> bytes) const { dispatcher_->fill_random(bytes); }
    [[nodiscard]] std::uint64_t random_bits() const { return dispatcher_->random_bits(); }

    /// \cond
    /// A ready-made success, since constructing a `std::error_code` calls into libstdc++.
    [[nodiscard]] const std::error_code& success() const noexcept { return dispatcher_->success(); }

    /// How many tickets were completed with a value after their operations had ended.
    [[nodiscard]] std::uint64_t late_results() const noexcept
    {
        return dispatcher_->late_results();
    }

    /// Null unless the loop has an inspector.
    [[nodiscard]] detail::observer* observer() const noexcept { return dispatcher_->observer(); }

    /// Null unless `operation` is pending, and started under an inspector.
    [[nodiscard]] detail::observation* observed(token operation) const
    {
        return dispatcher_->observed(operation);
    }

    /// The handler of `work`. Null if it is gone, or `work` was not started by reference here.
    template <class Handler, class T>
        requires(detail::token_kind_for<Handler> == token_kind::reference)
    [[nodiscard]] Handler* reference_handler_of(const ticket<T>& work) const noexcept
    {
        detail::record* const slot = dispatcher_->slots().find(work.token());
        const bool is_there = slot != nullptr && slot->typed().token_is == token_kind::reference &&
                              slot->phase != detail::phase::delivered;
        return is_there ? &detail::handler_cell<T, Handler>::get(*slot) : nullptr;
    }

    /// Ends the `parent_scope`s of the coroutine that has just been suspended.
    void note_suspension() const noexcept { dispatcher_->on_suspension(); }

    /// For the core and the proactor only. Other layers use the members above.
    [[nodiscard]] const std::shared_ptr<detail::dispatcher>& state() const noexcept
    {
        return dispatcher_;
    }
    /// \endcond

protected:
    explicit issuer(std::shared_ptr<detail::dispatcher> state) noexcept
        : dispatcher_{std::move(state)}
    {
    }

private:
    template <class T>
    bool answer(token token, const void* type, act::error error,
                detail::stored_value<T>* value) const
    {
        detail::record* const target = dispatcher_->find_answerable(token, type);
        if (target == nullptr) {
            return false;
        }
        if (target->holder == detail::holder::ticket) {
            using stored = detail::stored_value<T>;
            dispatcher_->force_outcome(
                *target, {error, value ? std::make_shared<stored>(std::move(*value)) : nullptr});
            return true;
        }
        if (value != nullptr) {
            ticket<T>::store(*target, std::move(*value), detail::answer::value);
        } else {
            target->set_error(error);
            target->answer = detail::answer::error;
        }
        dispatcher_->take_ticket(*target);
        dispatcher_->request_turn();
        return true;
    }

    std::shared_ptr<detail::dispatcher> dispatcher_;
};

} // namespace act
