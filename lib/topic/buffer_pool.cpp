#include "topic/buffer_pool.hpp"

#include <algorithm>
#include <limits>

namespace act {

buffer buffer::copy_of(std::span<const std::byte> bytes)
{
    auto block = std::make_unique<detail::buffer_block>();
    block->bytes = {new std::byte[bytes.size()], bytes.size()};
    std::ranges::copy(bytes, block->bytes.begin());
    return buffer{*block.release()};
}

namespace detail {

void recycle(buffer_block& unused) noexcept
{
    if (unused.pool != nullptr) {
        unused.pool->take_back(unused);
    } else {
        delete[] unused.bytes.data();
        delete &unused;
    }
}

buffer_pool::buffer_pool(const buffer_settings& settings)
{
    const std::size_t lines_each = (settings.max_size - 1) / sizeof(cache_line) + 1;
    constexpr std::size_t most_lines =
        std::numeric_limits<std::ptrdiff_t>::max() / sizeof(cache_line);
    if (settings.max_size == 0 || settings.blocks == 0 ||
        settings.blocks > most_lines / lines_each) {
        throw explain(errc::bad_arguments,
                      "a pool needs a largest size and a number of blocks that fit in memory");
    }
    memory_ = std::make_unique_for_overwrite<cache_line[]>(lines_each * settings.blocks);
    blocks_ = std::vector<buffer_block>(settings.blocks);
    cache_line* start = memory_.get();
    for (buffer_block& block : blocks_) {
        block.bytes = std::as_writable_bytes(std::span{start, lines_each});
        block.pool = this;
        block.next_free = std::exchange(free_, &block);
        start += lines_each;
    }
}

errc buffer_pool::lend(std::size_t size, loaned_buffer& loan) noexcept
{
    if (closed_) {
        return errc::shut_down;
    }
    // Cycling through a large pool would miss the cache every time. So after this many bytes, the
    // blocks that came back most recently are moved to the front.
    constexpr std::size_t cache_sized = std::size_t{512} << 10;
    if (free_ == nullptr || lent_since_collection_ >= cache_sized) {
        collect_returned();
        if (free_ == nullptr) {
            return errc::overloaded;
        }
    }
    lent_since_collection_ += size;
    buffer_block& block = *std::exchange(free_, free_->next_free);
    block.holders.store(1, std::memory_order_relaxed);
    block.bytes = {block.bytes.data(), size};
    loan = loaned_buffer{block};
    return {};
}

void buffer_pool::collect_returned() noexcept
{
    lent_since_collection_ = 0;
    buffer_block* const older =
        std::exchange(free_, returned_.exchange(nullptr, std::memory_order_acquire));
    if (older != nullptr) {
        buffer_block** end = &free_;
        while (*end != nullptr) {
            end = &(*end)->next_free;
        }
        *end = older;
    }
}

bool buffer_pool::try_return(buffer_block& block, bool may_be_first) noexcept
{
    buffer_block* top = returned_.load(std::memory_order_relaxed);
    while (top != nullptr || may_be_first) {
        block.next_free = top;
        if (returned_.compare_exchange_weak(top, &block, std::memory_order_release,
                                            std::memory_order_relaxed)) {
            return true;
        }
    }
    return false;
}

void buffer_pool::take_back(buffer_block& block) noexcept
{
    if (try_return(block, false)) {
        return;
    }
    std::shared_ptr<wait_queue> last; // Outlives the lock.
    lock held = acquire();
    if (closed_) {
        if (--out_since_close_ == 0) {
            last = std::move(self_);
        }
    } else if (has_waiters()) {
        block.next_free = std::exchange(free_, &block);
        retry_waiters(std::move(held));
    } else {
        static_cast<void>(try_return(block, true));
    }
}

void buffer_pool::close() noexcept
{
    lock held = acquire();
    if (std::exchange(closed_, true)) {
        return;
    }
    out_since_close_ = blocks_.size();
    collect_returned();
    for (const buffer_block* block = free_; block != nullptr; block = block->next_free) {
        --out_since_close_;
    }
    if (out_since_close_ != 0) {
        self_ = shared_from_this();
    }
    retry_waiters(std::move(held));
}

} // namespace detail
} // namespace act
