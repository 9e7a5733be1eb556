#pragma once

// With thousands pending, a record has left the cache by the time that it is next used. These are
// always inlined, because g++ drops a call to a function that only prefetches.

#include <act/core/detail/record.hpp>

#include <cstdint>
#include <cstring>

namespace act::detail {

/// `address` is never followed, and may be anything.
[[gnu::always_inline]] inline void prefetch(std::uintptr_t address) noexcept
{
    __builtin_prefetch(reinterpret_cast<const void*>(address)); // NOLINT(performance-no-int-to-ptr)
}

[[gnu::always_inline]] inline void prefetch_record(std::uintptr_t address) noexcept
{
    prefetch(address);
    prefetch(address + (sizeof(record) / 2));
}

/// A prefetch from an address that is not mapped walks the page tables each time.
[[gnu::always_inline]] inline void prefetch_if_set(const void* address) noexcept
{
    if (address != nullptr) {
        __builtin_prefetch(address);
    }
}

/// What a record points to, for the holder of its ticket, on the loop.
[[gnu::always_inline]] inline void prefetch_parts(const record& of) noexcept
{
    if (!of.typed().value_is_inline) {
        std::uintptr_t value = 0;
        std::memcpy(&value, of.storage.data(), sizeof value);
        prefetch(value);
    }
    prefetch_if_set(of.hook);
    prefetch_if_set(of.side_record);
}

} // namespace act::detail
