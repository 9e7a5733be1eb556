#pragma once

#include <act/core/detail/record.hpp>

#include <atomic>
#include <cstdint>
#include <vector>

namespace act::detail {

/// The low bits of a ticket's address: whether the record is the caller's, then its incarnation.
inline constexpr std::uintptr_t pointer_bit = 1;
inline constexpr std::uintptr_t address_flags = 7;

/// The tickets whose `act::operation` was destroyed by an exception, each with the slot that
/// takes its answer instead. The loop changes this under the inbox's lock.
class orphans {
public:
    /// Any thread, with no lock.
    [[nodiscard]] bool empty() const noexcept { return !has_any_.load(std::memory_order_relaxed); }

    [[nodiscard]] static std::uintptr_t ticket_address(const pointer_record& of) noexcept
    {
        return reinterpret_cast<std::uintptr_t>(static_cast<const record*>(&of)) | pointer_bit |
               (std::uintptr_t{of.incarnation} << 1U);
    }

    void add(const pointer_record& dying, record& placeholder);
    void remove(const record& placeholder) noexcept;
    [[nodiscard]] record* placeholder_for(std::uintptr_t address) const noexcept;

    /// Picks an incarnation for `starting` that no orphaned ticket with its address has.
    void distinguish(pointer_record& starting) const noexcept;

private:
    struct orphan {
        std::uintptr_t address;
        record* placeholder;
    };

    std::atomic<bool> has_any_ = false;
    std::vector<orphan> all_;
};

} // namespace act::detail
