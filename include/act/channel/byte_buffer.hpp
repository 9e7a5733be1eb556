#pragma once

#include <act/core/error.hpp>

#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

namespace act {

/// Bytes that a codec appends to. Unlike a string it is inline throughout and never fills with
/// zeros. `std::back_inserter`, and so `fmt::format_to`, works on it.
class byte_buffer {
public:
    using value_type = char;

    [[gnu::always_inline]] void write(const char* bytes, std::size_t count)
    {
        if (count != 0) {
            std::memcpy(room(count).data(), bytes, count);
            size_ += count;
        }
    }

    void append(std::string_view bytes) { write(bytes.data(), bytes.size()); }
    void push_back(char byte) { write(&byte, 1); }

    [[nodiscard]] char* data() noexcept { return bytes_.get(); }
    [[nodiscard]] std::size_t size() const noexcept { return size_; }
    [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }
    [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
    [[nodiscard]] std::string_view view() const noexcept { return {bytes_.get(), size_}; }

    /// At least `count` writable bytes past the end. `resize` then takes in those that were used.
    [[nodiscard, gnu::always_inline]] std::span<char> room(std::size_t count)
    {
        if (capacity_ - size_ < count) [[unlikely]] {
            grow(size_ + count);
        }
        return {bytes_.get() + size_, capacity_ - size_};
    }

    /// Cuts the buffer short, or takes in bytes that were written to `room`.
    [[gnu::always_inline]] void resize(std::size_t size) noexcept
    {
        if (size > capacity_) [[unlikely]] {
            detail::fatal("byte_buffer::resize cannot grow the buffer: call room(count) first");
        }
        size_ = size;
    }

    void erase_front(std::size_t count) noexcept;

    /// Gives back the memory, if the buffer is empty or mostly unused.
    void trim() noexcept;

    void swap(byte_buffer& other) noexcept
    {
        std::swap(bytes_, other.bytes_);
        std::swap(size_, other.size_);
        std::swap(capacity_, other.capacity_);
    }

private:
    struct free_block {
        /// How far into their block the bytes start.
        std::size_t skew;

        void operator()(const char* bytes) const noexcept { delete[] (bytes - skew); }
    };

    void grow(std::size_t needed);
    void reallocate(std::size_t capacity);

    std::unique_ptr<char, free_block> bytes_;
    std::size_t size_ = 0;
    std::size_t capacity_ = 0;
};

} // namespace act
