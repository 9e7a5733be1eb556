#include <act/channel/detail/outbox.hpp>

#include <algorithm>

namespace act::detail {

bool outbox::withdraw(std::uint64_t position, std::size_t size)
{
    if (position < taken_) {
        return false;
    }
    withdrawn_.push_back({position - taken_, size});
    withdrawn_size_ += size;
    // A queue that timed out whole gets its room back without waiting for a write.
    if (withdrawn_size_ == bytes_.size()) {
        clear();
    }
    return true;
}

void outbox::take(byte_buffer& empty) noexcept
{
    taken_ += bytes_.size();
    if (!withdrawn_.empty()) {
        close_gaps();
    }
    bytes_.swap(empty);
}

void outbox::clear() noexcept
{
    taken_ += bytes_.size();
    bytes_.resize(0);
    withdrawn_.clear();
    withdrawn_size_ = 0;
}

void outbox::close_gaps() noexcept
{
    std::ranges::sort(withdrawn_, {}, &gap::offset);
    std::size_t kept = withdrawn_.front().offset;
    for (auto at = withdrawn_.begin(); at != withdrawn_.end(); ++at) {
        const std::size_t from = at->offset + at->size;
        const std::size_t to = at + 1 != withdrawn_.end() ? (at + 1)->offset : bytes_.size();
        std::memmove(bytes_.data() + kept, bytes_.data() + from, to - from);
        kept += to - from;
    }
    bytes_.resize(kept);
    withdrawn_.clear();
    withdrawn_size_ = 0;
}

} // namespace act::detail
