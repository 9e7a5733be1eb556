#pragma once

#include <act/core/detail/record.hpp>
#include <act/core/detail/type_identity.hpp>
#include <act/core/event.hpp>

#include <new>
#include <type_traits>
#include <utility>

namespace act::detail {

/// Stands for the value of an `event<void>`.
struct no_value {};

template <class T>
using stored_value = std::conditional_t<std::is_void_v<T>, no_value, T>;

/// Space for a `T` at `Offset` in a record's storage if `Room` suffices, and in the pool if not.
template <class T, std::size_t Offset, std::size_t Room>
struct cell {
    static constexpr bool is_inline = sizeof(T) <= Room && alignof(T) <= alignof(void*);
    static constexpr std::size_t end = Offset + (is_inline ? (sizeof(T) + 7) / 8 * 8 : 8);

    static void reserve(block_pool& pool, record& in)
    {
        if constexpr (!is_inline) {
            point_to(in, pool.allocate<T>());
        }
    }

    static void release(block_pool& pool, record& in) noexcept
    {
        if constexpr (!is_inline) {
            pool.deallocate<T>(address(in));
        }
    }

    static void point_to(record& in, void* space) noexcept
    {
        new (&in.storage[Offset]) void* {space};
    }

    static void* address(record& in) noexcept
    {
        void* const here = &in.storage[Offset];
        return is_inline ? here : *std::launder(static_cast<void**>(here));
    }

    static T& get(record& in) noexcept { return *std::launder(static_cast<T*>(address(in))); }

    static void destroy(record& in) noexcept { get(in).~T(); }
};

/// The value comes first, because a ticket knows its type but not the handler's.
template <class T>
using value_cell = cell<stored_value<T>, 0, record::storage_size - sizeof(void*)>;

template <class T, class Handler>
using handler_cell = cell<Handler, value_cell<T>::end, record::storage_size - value_cell<T>::end>;

template <class T>
void destroy_value(record& in) noexcept
{
    if (in.has_value()) {
        value_cell<T>::destroy(in);
    }
    in.drop_error();
}

/// Builds an event in place, moving from `value` unless it is null.
template <class T, class Error = act::error>
[[gnu::always_inline]] inline event<T> make_event(const record& of, const Error& error,
                                                  stored_value<T>* value, bool more)
{
    const std::uint32_t annotation = of.annotation.load(std::memory_order_relaxed);
    if constexpr (std::is_void_v<T>) {
        return {of.token, error, more, annotation};
    } else if (value != nullptr) {
        return {of.token, error, std::move(*value), more, annotation};
    } else {
        return {of.token, error, event_value<T>(), more, annotation};
    }
}

} // namespace act::detail
