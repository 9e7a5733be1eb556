#pragma once

#include <atomic>
#include <cstddef>
#include <span>
#include <utility>

namespace act {
namespace detail {

class buffer_pool;

/// Has a cache line to itself, since neighbours are in the hands of different threads.
struct alignas(64) buffer_block {
    std::atomic<std::size_t> holders = 1;
    std::span<std::byte> bytes;
    /// Null for a copy, which owns its bytes.
    buffer_pool* pool = nullptr;
    buffer_block* next_free = nullptr;
};

void recycle(buffer_block& unused) noexcept;

} // namespace detail

/// Read-only bytes that all copies share. The last copy gives the block back to its pool, on any
/// thread, even after the topic is gone.
class buffer {
public:
    buffer() noexcept = default;

    buffer(const buffer& other) noexcept : block_{other.block_}
    {
        if (block_ != nullptr) {
            block_->holders.fetch_add(1, std::memory_order_relaxed);
        }
    }

    buffer(buffer&& other) noexcept : block_{std::exchange(other.block_, nullptr)} {}

    buffer& operator=(buffer other) noexcept
    {
        std::swap(block_, other.block_);
        return *this;
    }

    ~buffer()
    {
        // A sole holder has nobody to race with, and skips the costly decrement.
        if (block_ != nullptr && (block_->holders.load(std::memory_order_acquire) == 1 ||
                                  block_->holders.fetch_sub(1, std::memory_order_acq_rel) == 1)) {
            detail::recycle(*block_);
        }
    }

    /// A buffer outside any pool.
    [[nodiscard]] static buffer copy_of(std::span<const std::byte> bytes);

    [[nodiscard]] std::span<const std::byte> bytes() const noexcept { return writable(); }
    [[nodiscard]] std::size_t size() const noexcept { return bytes().size(); }

private:
    friend class loaned_buffer;

    explicit buffer(detail::buffer_block& block) noexcept : block_{&block} {}

    [[nodiscard]] std::span<std::byte> writable() const noexcept
    {
        return block_ != nullptr ? block_->bytes : std::span<std::byte>{};
    }

    detail::buffer_block* block_ = nullptr;
};

/// A block that its publisher fills. It is aligned to 64 bytes, and holds whatever was last written
/// to it. Publish it, or drop it to give it back.
class loaned_buffer {
public:
    loaned_buffer() noexcept = default;
    loaned_buffer(loaned_buffer&&) noexcept = default;
    loaned_buffer& operator=(loaned_buffer&&) noexcept = default;

    [[nodiscard]] std::span<std::byte> bytes() const noexcept { return held_.writable(); }
    [[nodiscard]] std::size_t size() const noexcept { return held_.size(); }

    /// Keeps only the first `size` bytes. It never grows.
    void shrink(std::size_t size) noexcept
    {
        if (size < held_.size()) {
            held_.block_->bytes = bytes().first(size);
        }
    }

    /// Ends the writing.
    operator buffer() && noexcept { return std::move(held_); }

private:
    friend class detail::buffer_pool;

    explicit loaned_buffer(detail::buffer_block& block) noexcept : held_{block} {}

    buffer held_;
};

} // namespace act
