#pragma once

#include <act/channel/byte_buffer.hpp>

#include <new>
#include <vector>

namespace act::grpc::detail {

/// The buffers of calls that have ended, for the next ones. A new large one costs a page fault for
/// each page, which is more than all the copying does.
class spare_buffers {
public:
    static constexpr std::size_t smallest_large = 32 << 10;

    [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }

    /// Leaves `used` empty, with no memory.
    void give(byte_buffer& used) noexcept
    {
        constexpr std::size_t largest_small = 512;
        constexpr std::size_t most_bytes = 32 << 20;
        const std::size_t size = used.capacity();
        if (size != 0 && (size <= largest_small || size >= smallest_large) &&
            bytes_ + size <= most_bytes) {
            try {
                (size <= largest_small ? small_ : large_).emplace_back().swap(used);
                bytes_ += size;
            } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch): it is freed below.
            }
        }
        byte_buffer{}.swap(used);
    }

    /// Gives `empty` a buffer of that kind, if there is one and it has none.
    void lend_to(byte_buffer& empty, bool is_large) noexcept
    {
        std::vector<byte_buffer>& kept = is_large ? large_ : small_;
        if (!kept.empty() && empty.capacity() < (is_large ? smallest_large : 1)) {
            bytes_ -= kept.back().capacity();
            empty.swap(kept.back());
            empty.resize(0);
            kept.pop_back();
        }
    }

    /// For a large buffer that was made although one was here, so that they do not pile up.
    void free_one_large() noexcept
    {
        byte_buffer freed;
        lend_to(freed, true);
    }

    void clear() noexcept { *this = {}; }

    /// Says that the next message to be sent is likely to be large too.
    bool was_last_large = false;

private:
    std::vector<byte_buffer> small_;
    std::vector<byte_buffer> large_;
    std::size_t bytes_ = 0;
};

} // namespace act::grpc::detail
