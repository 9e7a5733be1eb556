#include "nats/reply_subject.hpp"

#include <endian.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>

namespace act::nats::detail {
namespace {

constexpr std::size_t key_digits = 16;
constexpr std::size_t times_digits = 12;
constexpr int stamp_bits = 40;

/// Each part is a short field and then a long one, which is cut to fit.
struct field_pair {
    std::uint32_t first;
    std::uint64_t second;
};

void append_fields(std::string& out, field_pair fields, std::size_t digits)
{
    fields = {htole32(fields.first), htole64(fields.second)};
    std::array<unsigned char, 12> bytes{};
    std::memcpy(bytes.data(), &fields.first, 4);
    std::memcpy(&bytes[4], &fields.second, 8);
    std::array<unsigned char, key_digits + 1> text{};
    EVP_EncodeBlock(text.data(), bytes.data(), static_cast<int>(digits / 4 * 3));
    out.append(reinterpret_cast<const char*>(text.data()), digits);
}

std::optional<field_pair> read_fields(std::string_view text) noexcept
{
    std::array<unsigned char, 12> bytes{};
    const auto size = static_cast<int>(text.size());
    if (size == 0 ||
        EVP_DecodeBlock(bytes.data(), reinterpret_cast<const unsigned char*>(text.data()), size) !=
            size / 4 * 3) {
        return std::nullopt;
    }
    field_pair fields{};
    std::memcpy(&fields.first, bytes.data(), 4);
    std::memcpy(&fields.second, &bytes[4], 8);
    return field_pair{le32toh(fields.first), le64toh(fields.second)};
}

std::uint64_t stamp_of(wall_time now) noexcept
{
    const auto since = std::chrono::ceil<std::chrono::milliseconds>(now.time_since_epoch());
    return static_cast<std::uint64_t>(since.count());
}

// A caller chooses these numbers, and floating point cannot overflow.
using inexact = std::chrono::duration<double, std::nano>;

inexact time_since(std::uint64_t stamp, wall_time now) noexcept
{
    // Stamps wrap, so their difference takes its sign from its own top bit.
    constexpr int unused = 64 - stamp_bits;
    return std::chrono::milliseconds{static_cast<std::int64_t>((stamp_of(now) - stamp) << unused) >>
                                     unused};
}

} // namespace

reply_subject::reply_subject(std::string_view subject) noexcept
{
    constexpr std::size_t tail = 1 + times_digits;
    const bool has_times = subject.size() > tail && subject[subject.size() - tail] == '~';
    const std::size_t end = subject.size() - (has_times ? tail : 0);
    if (end > key_digits && subject[end - key_digits - 1] == '.') {
        key_ = subject.substr(0, end);
        times_ = subject.substr(has_times ? end + 1 : end);
    }
}

void reply_subject::append_key(std::string& inbox, std::uint64_t call)
{
    append_fields(inbox, {static_cast<std::uint32_t>(call), call}, key_digits);
}

void reply_subject::append_times(std::string& key, timeout left, wall_time now)
{
    const float seconds = left.is_finite() ? std::chrono::duration<float>{left.duration()}.count()
                                           : std::numeric_limits<float>::infinity();
    key += '~';
    append_fields(key, {std::bit_cast<std::uint32_t>(seconds), stamp_of(now)}, times_digits);
}

std::optional<std::uint64_t> reply_subject::call() const noexcept
{
    const auto fields = read_fields(key_.substr(key_.empty() ? 0 : key_.size() - key_digits));
    const bool is_whole = fields && fields->first == static_cast<std::uint32_t>(fields->second);
    return is_whole ? std::optional{fields->second} : std::nullopt;
}

timeout reply_subject::time_left(clock::duration waited, wall_time now, timeout skew) const
{
    const auto fields = read_fields(times_);
    if (!fields) {
        return {};
    }
    const inexact spent = std::max(
        {time_since(fields->second, now) - inexact{skew.duration()}, inexact{waited}, inexact{}});
    return std::chrono::duration<double>{std::bit_cast<float>(fields->first)} - spent;
}

timeout reply_subject::transit_time(clock::duration waited, wall_time now) const
{
    const auto fields = read_fields(times_);
    return fields ? time_since(fields->second, now) - inexact{waited} : inexact{};
}

} // namespace act::nats::detail
