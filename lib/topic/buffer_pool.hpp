#pragma once

#include <act/topic/buffer.hpp>
#include <act/topic/detail/wait_queue.hpp>
#include <act/topic/options.hpp>

#include <array>
#include <atomic>
#include <memory>
#include <vector>

namespace act::detail {

/// A fixed number of blocks. Once closed, it keeps itself alive until all of them are back.
class buffer_pool final : public wait_queue {
public:
    /// Throws `act::system_error` for settings that make no pool.
    explicit buffer_pool(const buffer_settings& settings);

    /// Under the lock. `loan` must be empty, and `size` must fit a block.
    [[nodiscard]] errc lend(std::size_t size, loaned_buffer& loan) noexcept;

    void take_back(buffer_block& block) noexcept;
    void close() noexcept;

private:
    struct alignas(64) cache_line {
        std::array<std::byte, 64> bytes;
    };

    void collect_returned() noexcept;
    [[nodiscard]] bool try_return(buffer_block& block, bool may_be_first) noexcept;

    std::unique_ptr<cache_line[]> memory_;
    std::vector<buffer_block> blocks_;

    // Under the lock.
    buffer_block* free_ = nullptr;
    std::size_t lent_since_collection_ = 0;
    bool closed_ = false;
    std::size_t out_since_close_ = 0;
    std::shared_ptr<wait_queue> self_;

    /// Returned blocks are pushed here with no lock, unless the stack is empty. It is kept empty
    /// while there are waiters and after `close`, so that each return then takes the lock.
    alignas(64) std::atomic<buffer_block*> returned_ = nullptr;
};

} // namespace act::detail
