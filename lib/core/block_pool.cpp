#include <act/core/detail/block_pool.hpp>

#include <algorithm>
#include <functional>

namespace act::detail {

void* block_pool::carve(std::size_t size)
{
    if (carved_ + size > sizeof(chunk)) {
        chunks_.push_back({.memory = std::make_unique_for_overwrite<chunk>()});
        carved_ = 0;
    }
    ++chunks_.back().blocks;
    return &chunks_.back().memory->bytes[std::exchange(carved_, carved_ + size)];
}

// Allocating keeps no counts, so the free blocks are counted here.
void block_pool::release_spare_memory()
{
    constexpr std::size_t small_pool = 8;
    if (chunks_.size() <= small_pool) {
        return;
    }
    std::vector<std::size_t> free_blocks(chunks_.size());
    const auto address = [](const owned_chunk& of) -> const void* { return of.memory.get(); };
    std::ranges::sort(chunks_, std::less{}, address);
    carved_ = sizeof(chunk); // The chunk that was being cut is no longer the last.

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
        }
    }
    std::erase_if(chunks_, [](const owned_chunk& each) { return !each.memory; });
}

} // namespace act::detail
