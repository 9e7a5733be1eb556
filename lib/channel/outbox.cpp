#include <act/channel/detail/outbox.hpp>

#include <algorithm>

namespace act::detail {

bool outbox::withdraw(std::uint64_t position, std::size_t size)
{
    if (position < taken_) {
        return false;
    }
    const std::size_t offset = position - taken_;
    first_gap_ = withdrawn_.empty() ? offset : std::min(first_gap_, offset);
    withdrawn_.push_back({offset, size});
    withdrawn_size_ += size;
    // Withdrawn frames at the end are freed now. Otherwise only a write frees them, and none comes
    // while the outbox holds nothing but a greeting.
    if (first_gap_ + withdrawn_size_ == bytes_.size()) {
        bytes_.resize(first_gap_);
        withdrawn_.clear();
        withdrawn_size_ = 0;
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

void outbox::take_until(std::uint64_t end, byte_buffer& empty)
{
    const std::size_t size = end - taken_;
    outbox rest;
    rest.taken_ = end;
    rest.bytes_.append(bytes_.view().substr(size));
    for (const gap& each : withdrawn_) {
        if (each.offset >= size) {
            rest.withdraw(position_of(each.offset), each.size);
        }
    }
    std::erase_if(withdrawn_, [size](const gap& each) { return each.offset >= size; });
    bytes_.resize(size);
    take(empty);
    *this = std::move(rest);
}

void outbox::move_to_front(std::size_t size) noexcept
{
    char* const end = bytes_.data() + bytes_.size();
    std::rotate(bytes_.data(), end - size, end);
    taken_ -= size;
    first_gap_ += size;
    for (gap& each : withdrawn_) {
        each.offset += size;
    }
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
