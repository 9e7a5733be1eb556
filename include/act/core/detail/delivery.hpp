#pragma once

#include <act/core/detail/dispatcher.hpp>
#include <act/core/detail/storage.hpp>

#include <concepts>
#include <type_traits>
#include <utility>

namespace act::detail {

/// A handler declares `using runs_once = void;` if, like Asio's, it cannot take repeated events.
template <class Handler>
concept runs_once = requires { typename Handler::runs_once; };

/// A handler declares `using finds_named_object = void;` if it stands for a reference.
template <class Handler>
inline constexpr token_kind token_kind_for =
    requires { typename Handler::finds_named_object; } ? token_kind::reference : token_kind::index;

/// Moves the outcome of an ended operation into its final event. `Plain` is whether it
/// `succeeded_plainly`, for which each delivery has a copy of its own that handles no error.
template <class T, bool Plain>
[[gnu::always_inline]] inline event<T> take_final_event(dispatcher& loop, record& ended)
{
    if constexpr (Plain) {
        return make_event<T>(ended, loop.success(), &value_cell<T>::get(ended), false);
    } else {
        stored_value<T>* value = nullptr;
        if (ended.side_record != nullptr && ended.side_record->forced) {
            value = static_cast<stored_value<T>*>(ended.side_record->forced->value.get());
        } else if (ended.answered && ended.has_value()) {
            value = &value_cell<T>::get(ended);
        }
        return make_event<T>(ended, loop.settle_error(ended), value, false);
    }
}

template <class T, bool Plain>
[[gnu::always_inline]] inline void destroy_outcome(record& ended) noexcept
{
    Plain ? value_cell<T>::destroy(ended) : destroy_value<T>(ended);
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

private:
    static void deliver(dispatcher& loop, task& ready)
    {
        auto& slot = static_cast<record&>(ready);
        slot.succeeded_plainly() ? deliver_as<true>(loop, slot) : deliver_unusual(loop, slot);
    }

    [[gnu::noinline]] static void deliver_unusual(dispatcher& loop, record& slot)
    {
        deliver_as<false>(loop, slot);
    }

    // The slot is given back before the handler runs, so the handler's next operation reuses it.
    template <bool Plain>
    [[gnu::always_inline]] static void deliver_as(dispatcher& loop, record& slot)
    {
        Handler handler(std::move(handler_space::get(slot)));
        drop_handler(loop.pool(), slot);
        const bool muted = slot.flags.muted;
        if constexpr (Plain && std::is_scalar_v<T>) {
            // Built last, the event is the handler's parameter itself, and is not moved there.
            const token issued = slot.token;
            const T value = value_cell<T>::get(slot);
            const std::uint32_t annotation = slot.annotation.load(std::memory_order_relaxed);
            give_back<Plain>(loop, slot);
            if (!muted) [[likely]] {
                handler(event<T>{issued, loop.success(), value, false, annotation});
            }
        } else {
            event<T> done = take_final_event<T, Plain>(loop, slot);
            give_back<Plain>(loop, slot);
            if (!muted) [[likely]] {
                handler(std::move(done));
            }
        }
    }

    template <bool Plain>
    [[gnu::always_inline]] static void give_back(dispatcher& loop, record& slot) noexcept
    {
        if (loop.finish<Plain>(slot)) [[likely]] {
            destroy_outcome<T, Plain>(slot);
            value_cell<T>::release(loop.pool(), slot);
            loop.slots().release(slot);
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
                                    token_kind_for<Handler>,
                                    value_cell<T>::is_inline};
};

} // namespace act::detail
