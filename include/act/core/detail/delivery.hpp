#pragma once

#include <act/core/detail/dispatcher.hpp>
#include <act/core/detail/storage.hpp>

#include <concepts>
#include <utility>

namespace act::detail {

/// A handler declares `using runs_once = void;` if, like Asio's, it cannot take repeated events.
template <class Handler>
concept runs_once = requires { typename Handler::runs_once; };

/// A handler declares `using finds_named_object = void;` if it stands for a reference.
template <class Handler>
inline constexpr token_kind token_kind_for =
    requires { typename Handler::finds_named_object; } ? token_kind::reference : token_kind::index;

template <class T>
[[gnu::noinline]] event<T> take_unusual_event(dispatcher& loop, record& ended)
{
    const act::error error = loop.settle_error(ended);
    stored_value<T>* value = nullptr;
    if (ended.extras != nullptr && ended.extras->verdict) {
        value = static_cast<stored_value<T>*>(ended.extras->verdict->value.get());
    } else if (ended.answered && ended.has_value()) {
        value = &value_cell<T>::get(ended);
    }
    return make_event<T>(ended, error, value, false);
}

/// Moves the outcome of an ended operation into its final event.
template <class T>
[[gnu::always_inline]] inline event<T> take_final_event(dispatcher& loop, record& ended)
{
    if (dispatcher::succeeded_plainly(ended)) [[likely]] {
        return make_event<T>(ended, loop.success(), &value_cell<T>::get(ended), false);
    }
    return take_unusual_event<T>(loop, ended);
}

/// The typed half of a slot that holds a `Handler` for an `event<T>`.
template <class T, class Handler>
class slot_delivery {
    using handler_space = handler_cell<T, Handler>;

public:
    /// Fills `slot`, or gives it back to the table and throws.
    template <class Source>
    static void prepare(dispatcher& loop, record& slot, Source&& handler)
    {
        int reserved = 0;
        try {
            value_cell<T>::reserve(loop.pool(), slot);
            ++reserved;
            handler_space::reserve(loop.pool(), slot);
            ++reserved;
            new (handler_space::address(slot)) Handler(std::forward<Source>(handler));
        } catch (...) {
            if (reserved > 1) {
                handler_space::release(loop.pool(), slot);
            }
            if (reserved > 0) {
                value_cell<T>::release(loop.pool(), slot);
            }
            loop.slots().release(slot);
            throw;
        }
        slot.ops = &ops;
    }

    /// The handler in `slot`, whose result is a `T`; null if it is gone or is not a reference's.
    [[nodiscard]] static Handler* handler_in(record& slot) noexcept
        requires(token_kind_for<Handler> == token_kind::reference)
    {
        const bool is_there =
            slot.typed().token_is == token_kind::reference && slot.phase != phase::delivered;
        return is_there ? &handler_space::get(slot) : nullptr;
    }

private:
    // The slot is given back before the handler runs, so the handler's next operation reuses it.
    static void deliver(dispatcher& loop, task& ready)
    {
        auto& slot = static_cast<record&>(ready);
        Handler handler(std::move(handler_space::get(slot)));
        drop_handler(loop.pool(), slot);
        event<T> done = take_final_event<T>(loop, slot);
        const bool muted = slot.flags.muted;
        if (loop.finish(slot)) [[likely]] {
            drop_value(loop.pool(), slot);
            loop.slots().release(slot);
        }
        if (!muted) [[likely]] {
            handler(std::move(done));
        }
    }

    static void repeat([[maybe_unused]] record& slot, [[maybe_unused]] void* item)
    {
        if constexpr (!runs_once<Handler>) {
            handler_space::get(slot)(std::move(*static_cast<event<T>*>(item)));
        }
    }

    static void drop_handler(block_pool& pool, record& slot) noexcept
    {
        handler_space::destroy(slot);
        handler_space::release(pool, slot);
    }

    static void drop_value(block_pool& pool, record& slot) noexcept
    {
        destroy_value<T>(slot);
        value_cell<T>::release(pool, slot);
    }

    static constexpr record_ops ops{{&deliver, task_kind::record},
                                    &type_identity<T>,
                                    runs_once<Handler> ? nullptr : &repeat,
                                    &drop_handler,
                                    &drop_value,
                                    token_kind_for<Handler>};
};

} // namespace act::detail
