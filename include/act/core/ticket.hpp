#pragma once

#include <act/core/any_ticket.hpp>
#include <act/core/detail/item_queue.hpp>
#include <act/core/detail/mistakes.hpp>
#include <act/core/detail/storage.hpp>

#include <concepts>
#include <utility>

namespace act {

class issuer;

template <class T>
class item_source;

/// A service's duty to end one operation, and its only means to. The handler never runs inside a
/// call on a ticket.
template <class T>
class ticket : public any_ticket {
    using stored = detail::stored_value<T>;

public:
    using value_type = T;

    ticket() noexcept = default;
    ticket(ticket&&) noexcept = default;
    ticket& operator=(ticket&&) noexcept = default;
    ticket(const ticket&) = delete;            // A ticket has one holder: pass it with std::move.
    ticket& operator=(const ticket&) = delete; // A ticket has one holder: pass it with std::move.

    /// Restores the type of a ticket that was kept as an `any_ticket`. Another type stops the
    /// program.
    [[nodiscard]] static ticket restore(any_ticket&& erased) noexcept
    {
        ticket typed{std::move(erased)};
        typed.require_type(&detail::type_identity<T>);
        return typed;
    }

    void complete(stored&& value) &&
    {
        give_back([&](detail::record& to) { store(to, std::move(value), detail::answer::value); });
    }

    void complete(const stored& value) && { std::move(*this).complete(stored(value)); }

    void complete() &&
        requires std::is_void_v<T>
    {
        std::move(*this).complete(stored{});
    }

    using any_ticket::fail;

    /// Fails with a partial result, such as the bytes that were written.
    void fail(const act::error& error, stored partial) &&
    {
        give_back([&](detail::record& to) {
            store(to, std::move(partial),
                  error ? detail::answer::error_and_value : detail::answer::value);
            if (error) {
                to.set_error(error);
            }
        });
    }

    /// \cond
    template <class Ticket = ticket>
    void complete(detail::anything /*value*/) &&
    {
        detail::refuse_value<Ticket>();
    }

    template <class Ticket = ticket>
    void complete(const stored& /*value*/) const&
    {
        detail::refuse_unmoved_ticket<Ticket>();
    }

    template <class Ticket = ticket>
    void complete() const&
    {
        if constexpr (std::is_void_v<T>) {
            detail::refuse_unmoved_ticket<Ticket>();
        } else {
            detail::refuse_value<Ticket>();
        }
    }

    template <class Ticket = ticket>
    void fail(const act::error& /*error*/, stored /*partial*/) const&
    {
        detail::refuse_unmoved_ticket<Ticket>();
    }
    /// \endcond

    /// Ends this operation the way that another ended: one link of a nested chain.
    void forward(event<T>&& done) &&
    {
        if (done.annotation != 0) {
            annotate(done.annotation);
        }
        if constexpr (std::is_void_v<T>) {
            std::move(*this).fail(done.error, {});
        } else if constexpr (std::same_as<event_value<T>, T>) {
            std::move(*this).fail(done.error, std::move(done.value));
        } else if (done.value) {
            std::move(*this).fail(done.error, std::move(*done.value));
        } else {
            std::move(*this).fail(done.error);
        }
    }

    /// Sends one item of a repeating operation, from any thread. `item` is moved from only if it is
    /// accepted. Items reach the handler in order, with `more` set, before the final event; a
    /// cancel drops those still queued, unless the ticket is held. A handler that can run only
    /// once, such as a coroutine, gets `errc::unsupported`; or, of a revocable operation, the first
    /// item as its result.
    [[nodiscard]] emitted emit(stored&& item)
    {
        emitted result = emitted::ended;
        with_record([&](detail::record& to, const detail::inbox::lock& held) {
            if (to.is_stopped()) {
                return;
            }
            auto& items = queue_of(to);
            result = items.reserve() ? emitted::accepted : emitted::full;
            if (result == emitted::full) {
                return;
            }
            items.push(std::move(item));
            items.wake(owner(), held);
        });
        return result;
    }

    [[nodiscard]] emitted emit(const stored& item) { return emit(stored(item)); }

    [[nodiscard]] emitted emit()
        requires std::is_void_v<T>
    {
        return emit(stored{});
    }

    /// Loop only. How many items may wait for the handler before `emit` answers `full`: 1024 unless
    /// set. A stream that an RPC server sends is also full at about 1 MiB, unless this is set.
    void set_capacity(std::size_t items)
    {
        if (is_attached()) {
            queue_of(record()).set_capacity(items);
        }
    }

    /// \cond
    /// Loop only, right after the start. If this operation streams, its queue is also full at
    /// `item_queue::byte_limit`.
    void limit_stream_bytes() noexcept
    {
        if (is_attached()) {
            record().answer = detail::answer::none_with_byte_limit;
        }
    }
    /// \endcond

    /// Loop only, before the first `emit`. Calls `callback()` on the loop when there is room again
    /// after `emit` answered `full`, for as long as the ticket is out and its operation is wanted.
    void on_room(detail::unique_function<void()> callback)
    {
        if (is_attached()) {
            queue_of(record()).on_room(std::move(callback));
        }
    }

    /// Loop only. Has `on_room` called once the handler has begun on all that was emitted so far,
    /// as if `emit` had answered `full`: the time to grant a remote producer more credit.
    void expect_room()
    {
        if (is_attached()) {
            queue_of(record()).expect_room();
        }
    }

    /// In the handler of another repeating operation of this loop: emits its item, and pauses that
    /// operation for as long as this one is full or paused. It takes the place of `on_room`.
    void pass_on(event<T>&& item)
    {
        if (!is_attached() || stopped()) {
            return;
        }
        auto& items = queue_of(record());
        items.reserve_or_pause(owner(), item.token);
        if constexpr (std::is_void_v<T>) {
            items.push({});
        } else if constexpr (std::same_as<event_value<T>, T>) {
            items.push(std::move(item.value));
        } else {
            items.push(std::move(item.value).value());
        }
        items.wake(owner(), {});
    }

    /// Loop only. Takes the place of `emit`, for a service that keeps its own queue: each item is
    /// taken from `source` right before the handler gets it. The source is destroyed on the loop,
    /// once the operation has ended and its ticket is back, or with the proactor.
    void emit_from(std::unique_ptr<item_source<T>> source)
    {
        if (is_attached()) {
            queue_of(record()).set_source(std::move(source));
        }
    }

    /// Has the source asked for items until it answers `pulled::none`. Any thread.
    void announce()
    {
        with_record([&](detail::record& to, const detail::inbox::lock& held) {
            if (!to.is_stopped()) {
                auto& items = queue_of(to);
                items.announce();
                items.wake(owner(), held);
            }
        });
    }

private:
    friend class issuer;

    ticket(detail::dispatcher& owner, std::uintptr_t address) noexcept : any_ticket{owner, address}
    {
    }

    explicit ticket(any_ticket&& erased) noexcept : any_ticket{std::move(erased)} {}

    static void store(detail::record& to, stored&& value, detail::answer kind)
    {
        new (detail::value_cell<T>::address(to)) stored(std::move(value));
        to.answer = kind;
    }

    static detail::typed_item_queue<T>& queue_of(detail::record& of)
    {
        if (!of.has_item_queue()) {
            of.items.store(new detail::typed_item_queue<T>{of}, std::memory_order_release);
        }
        return static_cast<detail::typed_item_queue<T>&>(*of.items.load(std::memory_order_relaxed));
    }
};

} // namespace act
