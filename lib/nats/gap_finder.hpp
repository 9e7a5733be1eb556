#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace act::nats::detail {

/// Works out what a subscription has lost, from each publisher's numbering. Each member that
/// returns a count gives messages that are newly known to be lost.
class gap_finder {
public:
    /// A publisher's first message shows no gap: it may have begun before this subscriber did.
    [[nodiscard]] std::uint64_t on_numbered(std::string_view publisher, std::uint64_t sequence);
    void on_unnumbered() noexcept;

    /// True if no other publisher is known.
    [[nodiscard]] bool on_end(std::string_view publisher);

    /// Messages that were dropped on this side, unread.
    [[nodiscard]] std::uint64_t on_dropped(std::uint64_t count) noexcept;
    /// One, unless numbers will tell how many.
    [[nodiscard]] std::uint64_t on_outage() noexcept;

private:
    struct publisher_state {
        std::uint64_t next;
        std::uint64_t last_heard;
    };

    std::map<std::string, publisher_state, std::less<>> publishers_;
    std::uint64_t heard_ = 0;
    bool has_unnumbered_ = false;
    bool is_in_outage_ = false;
    /// Already reported, though numbers may show them again.
    std::uint64_t reported_ = 0;
};

} // namespace act::nats::detail
