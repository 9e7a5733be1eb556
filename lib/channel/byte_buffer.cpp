#include <act/channel/byte_buffer.hpp>

#include <algorithm>
#include <cstdint>

namespace act {
namespace {

// On AMD's Zen 3 and 4, memcpy is 15 times slower to a place just a few bytes further into its page
// than the source is, and that is where malloc puts one large block after another. So a large
// buffer has a spare page, and starts at a cache line that depends on its address.
constexpr std::size_t smallest_skewed = 16 << 10;
constexpr std::size_t page_size = 4096;

std::size_t skew_for(const void* owner) noexcept
{
    constexpr std::size_t cache_line = 64;
    constexpr std::size_t choices = 61; // A prime, so that evenly spaced owners differ.
    return (2 + (reinterpret_cast<std::uintptr_t>(owner) % choices)) * cache_line;
}

} // namespace

void byte_buffer::grow(std::size_t needed)
{
    reallocate(std::max({needed, 2 * capacity_, std::size_t{256}}));
}

void byte_buffer::reallocate(std::size_t capacity)
{
    // A capacity that would overflow is left for `new` to refuse.
    const bool is_skewed = capacity >= smallest_skewed && capacity + page_size > capacity;
    const std::size_t spare = is_skewed ? page_size : 0;
    const std::size_t skew = is_skewed ? skew_for(this) : 0;
    char* const block = new char[capacity + spare];
    std::unique_ptr<char, free_block> larger{block + skew, {skew}};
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
    } else if (4 * size_ < capacity_) {
        try {
            reallocate(2 * size_);
        } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch): it keeps what it has.
        }
    }
}

} // namespace act
