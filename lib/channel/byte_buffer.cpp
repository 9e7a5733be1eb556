#include <act/channel/byte_buffer.hpp>

#include <algorithm>

namespace act {

void byte_buffer::grow(std::size_t needed)
{
    const std::size_t capacity = std::max({needed, 2 * capacity_, std::size_t{256}});
    auto larger = std::make_unique_for_overwrite<char[]>(capacity); // NOLINT(*-avoid-c-arrays)
    std::copy_n(bytes_.get(), size_, larger.get());
    bytes_ = std::move(larger);
    capacity_ = capacity;
}

void byte_buffer::erase_front(std::size_t count) noexcept
{
    size_ -= count;
    if (count != 0 && size_ != 0) {
        std::memmove(bytes_.get(), bytes_.get() + count, size_);
    }
}

void byte_buffer::trim() noexcept
{
    if (empty()) {
        bytes_.reset();
        capacity_ = 0;
    }
}

} // namespace act
