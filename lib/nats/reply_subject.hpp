// The subject to which a call's reply goes is `INBOX.KEY~TIMES`. Both parts are base64 of
// little-endian fields:
//
//     KEY    the low half of the call's random id (4 bytes), and all of it (8)
//     TIMES  the seconds left when it was published (a float), and when that was (5 bytes of Unix
//            time in milliseconds)
//
// A header would cost the server more.
#pragma once

#include <act/core/timeout.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace act::nats::detail {

using wall_time = std::chrono::system_clock::time_point;

class reply_subject {
public:
    /// One of any other shape has no key and no times.
    explicit reply_subject(std::string_view subject) noexcept;

    static void append_key(std::string& inbox, std::uint64_t call);
    static void append_times(std::string& key, timeout left, wall_time now);

    /// All but the times. Only those who saw the request know it, so it also cancels the call.
    [[nodiscard]] std::string_view key() const noexcept { return key_; }
    [[nodiscard]] std::optional<std::uint64_t> call() const noexcept;

    /// After it has `waited` here, by whichever clock leaves less. Not set if it does not say.
    [[nodiscard]] timeout time_left(clock::duration waited, wall_time now, timeout skew) const;
    /// How long it took to arrive, if the two wall clocks agree. Zero if it does not say.
    [[nodiscard]] timeout transit_time(clock::duration waited, wall_time now) const;

private:
    std::string_view key_;
    std::string_view times_;
};

} // namespace act::nats::detail
