#include "nats/reply_subject.hpp"

#include <endian.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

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

std::uint64_t stamp_of(const moment& now) noexcept
{
    const auto since = std::chrono::ceil<std::chrono::milliseconds>(now.wall.time_since_epoch());
    return static_cast<std::uint64_t>(since.count());
}

// A caller chooses these numbers, and floating point cannot overflow.
using inexact = std::chrono::duration<double, std::nano>;

inexact time_since(std::uint64_t stamp, const moment& now) noexcept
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

void reply_subject::append_key(std::string& inbox, const call& named)
{
    append_fields(inbox, {named.id, named.secret}, key_digits);
}

void reply_subject::append_times(std::string& key, time_point deadline, const moment& now)
{
    const std::chrono::duration<float> left = std::chrono::duration<double>{deadline - now.steady};
    key += '~';
    append_fields(key, {std::bit_cast<std::uint32_t>(left.count()), stamp_of(now)}, times_digits);
}

std::optional<reply_subject::call> reply_subject::named() const noexcept
{
    const auto fields = read_fields(key_.substr(key_.empty() ? 0 : key_.size() - key_digits));
    return fields ? std::optional{call{fields->first, fields->second}} : std::nullopt;
}

timeout reply_subject::time_left(time_point arrived, const moment& now, timeout skew) const
{
    const auto fields = read_fields(times_);
    if (!fields) {
        return timeout::never();
    }
    const inexact spent = std::max({time_since(fields->second, now) - inexact{skew.duration()},
                                    inexact{now.steady - arrived}, inexact{}});
    const std::chrono::duration<double> given{std::bit_cast<float>(fields->first)};
    return given - spent;
}

timeout reply_subject::journey(time_point arrived, const moment& now) const
{
    const auto fields = read_fields(times_);
    return fields ? time_since(fields->second, now) - inexact{now.steady - arrived} : inexact{};
}

} // namespace act::nats::detail
