#include <act/core/error.hpp>
#include <act/rpc/detail/encoding/time_encoding.hpp>

#include <span>

namespace act::rpc::detail {
namespace {

constexpr std::uint64_t nanoseconds_per_second = std::nano::den;
/// The 8-byte form has this many bits of seconds, under 30 of nanoseconds.
constexpr unsigned short_seconds_bits = 34;

} // namespace

void throw_time_out_of_range()
{
    throw explain(errc::too_large, "a time or duration is outside the range that can be sent");
}

timestamp::timestamp(wide_count since_epoch)
{
    const auto seconds = from_nanoseconds<std::chrono::seconds>(since_epoch);
    if (!seconds) {
        throw_time_out_of_range();
    }
    const auto whole = static_cast<std::uint64_t>(seconds->count());
    const auto fraction = static_cast<std::uint64_t>(since_epoch - to_nanoseconds(*seconds));
    const auto append = [this](std::uint64_t number, unsigned width) {
        while (width != 0) {
            bytes.at(size++) = static_cast<char>(number >> (8 * --width));
        }
    };
    if (whole >> short_seconds_bits == 0) {
        const std::uint64_t both = (fraction << short_seconds_bits) | whole;
        append(both, both >> 32U == 0 ? 4 : 8);
    } else {
        append(fraction, 4);
        append(whole, 8);
    }
}

std::optional<wide_count> read_timestamp(const msgpack::object& source) noexcept
{
    if (source.type != msgpack::type::EXT || source.via.ext.type() != timestamp::extension_type) {
        return std::nullopt;
    }
    const std::span body{source.via.ext.data(), source.via.ext.size};
    const auto number_in = [](std::span<const char> bytes) {
        std::uint64_t number = 0;
        for (const char each : bytes) {
            number = (number << 8U) | static_cast<unsigned char>(each);
        }
        return number;
    };
    std::uint64_t whole = 0;
    std::uint64_t fraction = 0;
    if (body.size() == 4 || body.size() == 8) {
        const std::uint64_t both = number_in(body);
        fraction = both >> short_seconds_bits;
        whole = both ^ (fraction << short_seconds_bits);
    } else if (body.size() == 12) {
        fraction = number_in(body.first(4));
        whole = number_in(body.last(8));
    } else {
        return std::nullopt;
    }
    if (fraction >= nanoseconds_per_second) {
        return std::nullopt;
    }
    return (wide_count{static_cast<std::int64_t>(whole)} * nanoseconds_per_second) + fraction;
}

} // namespace act::rpc::detail
