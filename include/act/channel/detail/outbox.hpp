#pragma once

#include <act/channel/byte_buffer.hpp>

#include <cstdint>
#include <vector>

namespace act::detail {

/// Frames that wait to be written, in one buffer so that one write takes them all.
class outbox {
public:
    [[nodiscard]] byte_buffer& bytes() noexcept { return bytes_; }

    /// Without what was withdrawn.
    [[nodiscard]] std::size_t size() const noexcept { return bytes_.size() - withdrawn_size_; }

    [[nodiscard]] std::size_t bytes_held() const noexcept { return bytes_.size(); }

    /// A position counts every byte ever queued, so it stays valid across `take`.
    [[nodiscard]] std::uint64_t position_of(std::size_t offset) const noexcept
    {
        return taken_ + offset;
    }

    /// Takes back a frame. False if it is too late, as writing has begun.
    bool withdraw(std::uint64_t position, std::size_t size);

    /// Moves the frames into `empty`, and keeps its memory in exchange.
    void take(byte_buffer& empty) noexcept;

    /// The same for the frames before the position `end`.
    void take_until(std::uint64_t end, byte_buffer& empty);

    /// Puts the last `size` bytes first. The other frames keep their positions.
    void move_to_front(std::size_t size) noexcept;

    void clear() noexcept;

private:
    struct gap {
        std::size_t offset;
        std::size_t size;
    };

    void close_gaps() noexcept;

    byte_buffer bytes_;
    /// It starts high, to leave positions for what is moved to the front.
    std::uint64_t taken_ = std::uint64_t{1} << 62;
    std::vector<gap> withdrawn_;
    std::size_t withdrawn_size_ = 0;
    std::size_t first_gap_ = 0;
};

} // namespace act::detail
