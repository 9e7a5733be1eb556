#pragma once

#include <cstdint>
#include <vector>

namespace act::nats::detail {

/// The calls that a client has handed to the broker's thread, by their ids in its session.
///
/// A session's open ids all differ modulo the size of its own table. So a ring that doubles at each
/// collision grows no larger than that.
class published_calls {
public:
    struct call {
        /// Zero in a free place. A session never issues it.
        std::uint32_t id = 0;
        /// Drawn for this call alone, so knowing one reply subject gives away no other.
        std::uint64_t secret = 0;
        std::uint64_t serial = 0;
    };

    void add(const call& added);

    /// Valid until the next `add`.
    [[nodiscard]] call* find(std::uint64_t id) noexcept
    {
        call& found = place_of(id);
        return id != 0 && found.id == id ? &found : nullptr;
    }

    static void remove(call& ended) noexcept { ended.id = 0; }

    /// Removes and returns those whose serial is below `end`, oldest first.
    [[nodiscard]] std::vector<call> take_before(std::uint64_t end);

private:
    [[nodiscard]] call& place_of(std::uint64_t id) noexcept
    {
        return ring_[id & (ring_.size() - 1)];
    }

    std::vector<call> ring_ = std::vector<call>(4);
};

} // namespace act::nats::detail
