#pragma once

#include <act/channel/byte_buffer.hpp>

#include <new>
#include <vector>

namespace act::grpc::detail {

/// The large buffers of calls that have ended, for the next ones. A new one costs a page fault for
/// each page, which is more than all the copying does.
class spare_buffers {
public:
    static constexpr std::size_t smallest = 32 << 10;

    [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }

    /// Leaves `used` empty, with no memory.
    void give(byte_buffer& used) noexcept
    {
        constexpr std::size_t most_bytes = 32 << 20;
        if (used.capacity() >= smallest && bytes_ + used.capacity() <= most_bytes) [[unlikely]] {
            try {
                kept_.emplace_back().swap(used);
                bytes_ += kept_.back().capacity();
            } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch): it is freed below.
            }
        }
        byte_buffer{}.swap(used);
    }

    /// Gives `empty` a large buffer, if there is one and it has none.
    void lend_to(byte_buffer& empty) noexcept
    {
        if (!kept_.empty() && empty.capacity() < smallest) {
            bytes_ -= kept_.back().capacity();
            empty.swap(kept_.back());
            empty.resize(0);
            kept_.pop_back();
        }
    }

    void clear() noexcept
    {
        kept_.clear();
        bytes_ = 0;
    }

    /// Says that the next message to be sent is likely to be large too.
    bool was_last_large = false;

private:
    std::vector<byte_buffer> kept_;
    std::size_t bytes_ = 0;
};

} // namespace act::grpc::detail
