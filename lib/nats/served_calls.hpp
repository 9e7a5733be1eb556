#pragma once

#include <act/core/timeout.hpp>

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace act::nats::detail {

/// The requests that a session is serving: where each one's reply goes, by the id that it has here.
class served_calls {
public:
    /// `key_size` bytes of `reply` are what a cancel quotes. Zero means that none can.
    [[nodiscard]] std::uint64_t add(std::string_view reply, std::size_t key_size,
                                    time_point arrived);
    /// Frees the id, which the session has answered.
    void remove(std::uint64_t id);

    /// Empty once nobody waits for it.
    [[nodiscard]] std::string_view reply_of(std::uint64_t id) const { return calls_[id].reply; }
    [[nodiscard]] time_point arrival_of(std::uint64_t id) const { return calls_[id].arrived; }
    void give_up(std::uint64_t id);

    [[nodiscard]] std::optional<std::uint64_t> find(std::string_view key);
    /// Makes the calls added so far quick to find. Most are answered first, and so never hashed.
    void index();

    /// Every id is below this.
    [[nodiscard]] std::uint64_t end() const noexcept { return calls_.size(); }

private:
    struct call {
        std::string reply;
        /// The start of `reply`.
        std::string_view key;
        time_point arrived;
        bool is_indexed = false;
    };

    std::deque<call> calls_;
    std::vector<std::uint64_t> free_;
    std::vector<std::uint64_t> fresh_;
    std::unordered_map<std::string_view, std::uint64_t> by_key_;
};

} // namespace act::nats::detail
