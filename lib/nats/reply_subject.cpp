#include "nats/reply_subject.hpp"

#include "nats/headers.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <array>

namespace act::nats::detail {
namespace {

constexpr std::size_t id_digits = 8;
constexpr std::size_t secret_digits = 16;

template <class Format>
void append_pair(std::string& out, const Format& format, std::uint64_t first, std::uint64_t second)
{
    std::array<char, 40> text{};
    const char* const end = fmt::format_to(text.data(), format, first, second);
    out.append(text.data(), static_cast<std::size_t>(end - text.data()));
}

} // namespace

std::optional<reply_subject> reply_subject::parse(std::string_view subject)
{
    const std::size_t start = subject.rfind('.') + 1;
    const std::size_t end = start + id_digits + secret_digits;
    if (end > subject.size()) {
        return std::nullopt;
    }
    const auto id = parse_number(subject.substr(start, id_digits), 16);
    const auto secret = parse_number(subject.substr(start + id_digits, secret_digits), 16);
    if (!id || !secret) {
        return std::nullopt;
    }
    reply_subject parsed{subject.substr(0, end), static_cast<std::uint32_t>(*id), *secret};
    if (end == subject.size()) {
        return parsed;
    }
    const std::size_t second = subject.find('~', end + 1);
    if (subject[end] != '~' || second == std::string_view::npos) {
        return std::nullopt;
    }
    const auto left = parse_number(subject.substr(end + 1, second - end - 1), 16);
    const auto deadline = parse_number(subject.substr(second + 1), 16);
    if (!left || !deadline) {
        return std::nullopt;
    }
    parsed.left = std::chrono::duration<std::uint64_t, std::micro>{*left};
    parsed.unix_deadline = *deadline;
    return parsed;
}

void reply_subject::append_key(std::string& inbox, std::uint32_t id, std::uint64_t secret)
{
    append_pair(inbox, FMT_COMPILE("{:08x}{:016x}"), id, secret);
}

void reply_subject::append_times(std::string& key, time_point deadline, const moment& now)
{
    using namespace std::chrono;
    const auto left = ceil<microseconds>(deadline - now.steady);
    const auto wall = ceil<milliseconds>(ceil<microseconds>(now.wall.time_since_epoch()) + left);
    append_pair(key, FMT_COMPILE("~{:x}~{:x}"), static_cast<std::uint64_t>(left.count()),
                static_cast<std::uint64_t>(wall.count()));
}

timeout reply_subject::time_left(time_point arrived, const moment& now, timeout skew) const
{
    if (!left.is_finite()) {
        return left;
    }
    // A caller chooses these numbers, and floating point cannot overflow.
    using inexact = std::chrono::duration<double, std::milli>;
    const timeout by_wall = inexact{static_cast<double>(unix_deadline)} + inexact{skew.duration()} -
                            inexact{now.wall.time_since_epoch()};
    const auto waited = std::max(now.steady - arrived, clock::duration{});
    return std::min(left.duration() - waited, by_wall.duration());
}

} // namespace act::nats::detail
