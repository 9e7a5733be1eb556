#include <act/core/detail/block_pool.hpp>

#include <algorithm>
#include <functional>

namespace act::detail {

void* block_pool::carve(std::size_t size)
{
    if (size > uncut_) {
        // The pool doubles at first, so that a loop with little to do is small.
        const std::size_t added = std::clamp(capacity_, largest, 32 * largest);
        // NOLINTNEXTLINE(*-avoid-c-arrays)
        chunks_.push_back({std::make_unique_for_overwrite<std::byte[]>(added), added});
        capacity_ += added;
        uncut_ = added;
    }
    owned_chunk& last = chunks_.back();
    ++last.blocks;
    return &last.memory[last.size - std::exchange(uncut_, uncut_ - size)];
}

// Allocating keeps no counts, so the free blocks are counted here.
void block_pool::release_spare_memory()
{
    constexpr std::size_t small_pool = 256 << 10;
    if (capacity_ <= small_pool) {
        return;
    }
    std::vector<std::size_t> free_blocks(chunks_.size());
    const auto address = [](const owned_chunk& of) -> const void* { return of.memory.get(); };
    std::ranges::sort(chunks_, std::less{}, address);
    uncut_ = 0; // The chunk that was being cut is no longer the last.

    const auto chunk_of = [&](const void* block) {
        const auto next = std::ranges::upper_bound(chunks_, block, std::less{}, address);
        return static_cast<std::size_t>(next - chunks_.begin()) - 1;
    };
    const auto is_unused = [&](std::size_t index) {
        return free_blocks[index] == chunks_[index].blocks;
    };
    for (const free_block* block : free_) {
        for (; block != nullptr; block = block->next) {
            ++free_blocks[chunk_of(block)];
        }
    }
    for (free_block*& first : free_) {
        for (free_block** link = &first; *link != nullptr;) {
            if (is_unused(chunk_of(*link))) {
                *link = (*link)->next;
            } else {
                link = &(*link)->next;
            }
        }
    }
    for (std::size_t index = 0; index < chunks_.size(); ++index) {
        if (is_unused(index)) {
            chunks_[index].memory.reset();
            capacity_ -= chunks_[index].size;
        }
    }
    std::erase_if(chunks_, [](const owned_chunk& each) { return !each.memory; });
}

} // namespace act::detail
