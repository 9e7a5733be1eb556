#pragma once

#include <act/core/detail/prefetch.hpp>
#include <act/core/detail/record.hpp>

#include <cstdint>
#include <vector>

namespace act::detail {

/// The records behind index tokens. They never move.
///
/// A token is 24 bits of slot and 40 of generation, times an odd key. Each table has its own key,
/// so a token from another table, or with a bit changed, all but surely names nothing here.
class slot_table {
public:
    static constexpr int slot_bits = 24;
    static constexpr std::uint64_t max_generation = (std::uint64_t{1} << (64 - slot_bits)) - 1;

    /// A slot retires for good after `last_generation` uses.
    explicit slot_table(std::uint64_t key, std::uint64_t last_generation = max_generation) noexcept;
    slot_table(const slot_table&) = delete;
    slot_table& operator=(const slot_table&) = delete;
    ~slot_table() = default;

    /// An idle record, with a token that was never issued before.
    [[nodiscard]] record& acquire()
    {
        if (free_ == nullptr) [[unlikely]] {
            grow();
        }
        task* const taken = std::exchange(free_, free_->next_in_stack);
        prefetch_record(reinterpret_cast<std::uintptr_t>(free_));
        return static_cast<record&>(*taken);
    }

    void release(record& slot) noexcept
    {
        slot.phase = phase::idle;
        const std::uint64_t bits = slot.token.bits();
        if ((bits * inverse_) >> slot_bits != last_generation_) [[likely]] {
            slot.token = token::from_bits(bits + (key_ << slot_bits));
            slot.next_in_stack = std::exchange(free_, &slot);
        }
    }

    /// The record in use under `token`, or null.
    [[nodiscard]] record* find(token token) noexcept
    {
        const std::uint64_t index = (token.bits() * inverse_) % (std::uint64_t{1} << slot_bits);
        if (index / chunk_size >= chunks_.size() ||
            index % chunk_size >= chunks_[index / chunk_size].size()) {
            return nullptr;
        }
        record& slot = chunks_[index / chunk_size][index % chunk_size];
        return slot.token == token && slot.phase != phase::idle ? &slot : nullptr;
    }

    template <class Visit>
    void for_each_in_use(Visit visit)
    {
        for (chunk& part : chunks_) {
            for (record& slot : part) {
                if (slot.phase != phase::idle) {
                    visit(slot);
                }
            }
        }
    }

    /// Frees the chunks that have no slot in use, except for the first few.
    void release_spare_memory();

    [[nodiscard]] std::size_t capacity() const noexcept;

private:
    /// The numbers that each chunk has for its slots. The first few use only some of theirs, so
    /// that a loop with little to do is small.
    static constexpr std::size_t chunk_size = 256;

    struct alignas(64) aligned_record : record {};
    /// Empty once it is freed.
    using chunk = std::vector<aligned_record>;

    struct freed_chunk {
        std::size_t number;
        /// Above that of every token that the chunk has issued.
        std::uint64_t next_generation;
    };

    void grow();
    [[nodiscard]] std::uint64_t generation_of(const record& slot) const noexcept;

    task* free_ = nullptr;
    std::uint64_t key_;
    std::uint64_t inverse_;
    std::uint64_t last_generation_;
    std::vector<chunk> chunks_;
    std::vector<freed_chunk> freed_;
};

} // namespace act::detail
