#pragma once

#include <act/core/detail/delivery.hpp>
#include <act/core/detail/mistakes.hpp>
#include <act/core/operation.hpp>
#include <act/core/ticket.hpp>

#include <memory>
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

    /// Holds back the items of a repeating operation, so that its service meets `emitted::full`.
    void pause(token token) const { dispatcher_->set_paused(token, true); }
    void resume(token token) const { dispatcher_->set_paused(token, false); }

    /// Ends everything pending, and every later start, as `errc::shut_down`.
    void shutdown() const noexcept { dispatcher_->shutdown(); }

    /// True after `shutdown()`, and after the demultiplexer or proactor is destroyed.
    [[nodiscard]] bool is_shut_down() const noexcept { return dispatcher_->is_shut_down(); }

    [[nodiscard]] statistics stats() const noexcept { return dispatcher_->stats(); }

    /// The time on the clock that deadlines follow.
    [[nodiscard]] time_point now() const noexcept { return dispatcher_->now(); }

    /// For the library's own layers.
    [[nodiscard]] const std::shared_ptr<detail::dispatcher>& state() const noexcept
    {
        return dispatcher_;
    }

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
            dispatcher_->overrule(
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
