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
    /// Times are Unix nanoseconds.
    explicit gap_finder(std::uint64_t subscribed) noexcept : owed_since_{subscribed} {}

    /// A publisher's first message shows a gap only if it `started` after the subscription did.
    [[nodiscard]] std::uint64_t on_numbered(std::string_view publisher, std::uint64_t started,
                                            std::uint64_t sequence);
    void on_unnumbered() noexcept;

    /// True if no other publisher is known.
    [[nodiscard]] bool on_end(std::string_view publisher);

    /// For messages of which only the count is known. Zero if sequence numbers will show the gap.
    [[nodiscard]] std::uint64_t on_dropped_unseen(std::uint64_t count) const noexcept;
    /// An outage counts as one message, unless sequence numbers will show the gap.
    [[nodiscard]] std::uint64_t on_outage() noexcept;

private:
    struct publisher_state {
        std::uint64_t next;
        std::uint64_t last_heard;
        std::uint64_t started;
    };

    /// An unknown publisher that started after this owes all its messages.
    std::uint64_t owed_since_;
    std::map<std::string, publisher_state, std::less<>> publishers_;
    std::uint64_t heard_ = 0;
    bool has_unnumbered_ = false;
    bool is_in_outage_ = false;
    /// An outage was reported as one message, before any publisher had been heard.
    bool has_guessed_ = false;
};

} // namespace act::nats::detail
