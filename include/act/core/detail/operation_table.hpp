#pragma once

#include <act/core/detail/block_pool.hpp>
#include <act/core/detail/orphans.hpp>
#include <act/core/detail/pointer_index.hpp>
#include <act/core/detail/slot_table.hpp>

namespace act::detail {

/// Stores a loop's operations, and finds them by a token of either kind.
class operation_table {
public:
    explicit operation_table(std::uint64_t key) noexcept : slots_{key} {}

    [[nodiscard]] slot_table& slots() noexcept { return slots_; }
    [[nodiscard]] pointer_index& pointers() noexcept { return pointers_; }
    [[nodiscard]] block_pool& pool() noexcept { return pool_; }
    /// In a turn, or under the inbox's lock.
    [[nodiscard]] detail::orphans& orphans() noexcept { return orphans_; }

    [[nodiscard]] record* find_any(token token)
    {
        record* const slot = slots_.find(token);
        return slot != nullptr ? slot : pointers_.find(token);
    }

    /// Null unless `operation` is pending, and started under an observer.
    [[nodiscard]] observation* observed(token operation)
    {
        const record* const found = operation ? find_any(operation) : nullptr;
        return found != nullptr ? found->observed() : nullptr;
    }

    void release(pointer_record& ended) noexcept
    {
        pointers_.remove(ended);
        ended.phase = phase::idle;
    }

    side_record& side_record_of(record& owner)
    {
        if (owner.side_record == nullptr) {
            owner.side_record = pool_.make<side_record>(owner);
        }
        return *owner.side_record;
    }

    void destroy_side_record(side_record& unused, bool is_observed) noexcept
    {
        is_observed ? pool_.destroy(static_cast<observed_side_record*>(&unused))
                    : pool_.destroy(&unused);
    }

    void destroy_side_record(record& owner) noexcept
    {
        if (side_record* const unused = std::exchange(owner.side_record, nullptr)) {
            destroy_side_record(*unused, owner.flags.observed);
            owner.flags.observed = false;
        }
    }

private:
    slot_table slots_;
    detail::orphans orphans_;
    pointer_index pointers_;
    block_pool pool_;
};

} // namespace act::detail
