#include <act/core/detail/block_pool.hpp>

namespace act::detail {

void* block_pool::carve(std::size_t size)
{
    if (carved_ + size > sizeof(chunk)) {
        chunks_.push_back(std::make_unique_for_overwrite<chunk>());
        carved_ = 0;
    }
    return &chunks_.back()->bytes[std::exchange(carved_, carved_ + size)];
}

} // namespace act::detail
