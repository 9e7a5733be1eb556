// The subject to which a call's reply goes:
//
//     INBOX.IIIIIIIISSSSSSSSSSSSSSSS~LEFT~DEADLINE
//
// in hexadecimal: the call's id, its secret and, if it has a deadline, the microseconds that were
// left when it was published and that deadline in milliseconds of Unix time. A header would cost
// nats.c several allocations at each end.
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

struct reply_subject {
    /// All but the times. Only those who saw the request know it, so it also cancels the call.
    std::string_view key;
    std::uint32_t id = 0;
    std::uint64_t secret = 0;
    timeout left = timeout::never();
    std::uint64_t unix_deadline = 0;

    /// None for a subject of any other shape.
    [[nodiscard]] static std::optional<reply_subject> parse(std::string_view subject);

    static void append_key(std::string& inbox, std::uint32_t id, std::uint64_t secret);
    static void append_times(std::string& key, time_point deadline, const moment& now);

    /// By whichever clock leaves less. Zero if the call has expired.
    [[nodiscard]] timeout time_left(time_point arrived, const moment& now, timeout skew) const;
};

} // namespace act::nats::detail
