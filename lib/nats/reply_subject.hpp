// The subject to which a call's reply goes is `INBOX.KEY` or, with a deadline, `INBOX.KEY~TIMES`.
// Both parts are base64 of little-endian fields:
//
//     KEY    the call's id (4 bytes) and its secret (8)
//     TIMES  the seconds left when it was published (a float), and when that was (5 bytes of Unix
//            time in milliseconds)
//
// A header would cost nats.c several allocations at each end. Each byte here costs too, as the
// subject is parsed four times.
#pragma once

#include <act/core/timeout.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace act::nats::detail {

/// Both clocks at one moment.
struct moment {
    time_point steady = clock::now();
    std::chrono::system_clock::time_point wall = std::chrono::system_clock::now();
};

class reply_subject {
public:
    struct call {
        std::uint32_t id;
        std::uint64_t secret;
    };

    /// One of any other shape has no key and no deadline.
    explicit reply_subject(std::string_view subject) noexcept;

    static void append_key(std::string& inbox, const call& named);
    static void append_times(std::string& key, time_point deadline, const moment& now);

    /// All but the times. Only those who saw the request know it, so it also cancels the call.
    [[nodiscard]] std::string_view key() const noexcept { return key_; }
    [[nodiscard]] std::optional<call> named() const noexcept;

    /// By whichever clock leaves less. Zero if the call has expired.
    [[nodiscard]] timeout time_left(time_point arrived, const moment& now, timeout skew) const;
    /// How long it took to arrive, if the two wall clocks agree. Zero if it does not say.
    [[nodiscard]] timeout journey(time_point arrived, const moment& now) const;

private:
    std::string_view key_;
    std::string_view times_;
};

} // namespace act::nats::detail
