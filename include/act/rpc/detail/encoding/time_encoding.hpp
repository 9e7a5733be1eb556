#pragma once

// A system_clock time travels as MessagePack's timestamp, and a duration as integer nanoseconds.
// Either is rounded down to a coarser type, and refused by one that cannot hold it.

#include <msgpack.hpp>

#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <ratio>
#include <type_traits>

namespace act::rpc::detail {

/// Nanoseconds, of which a timestamp has up to 94 bits.
__extension__ using wide_count = __int128;

constexpr wide_count divide_down(wide_count number, wide_count by) noexcept
{
    return (number / by) - (number % by < 0 ? 1 : 0);
}

[[noreturn]] void throw_time_out_of_range();

template <class Rep, class Period>
wide_count to_nanoseconds(std::chrono::duration<Rep, Period> length)
{
    using scale = std::ratio_divide<Period, std::nano>;
    if constexpr (std::is_floating_point_v<Rep>) {
        const long double count =
            std::round(std::chrono::duration<long double, std::nano>{length}.count());
        if (!(std::abs(count) < 1e30L)) {
            throw_time_out_of_range();
        }
        return static_cast<wide_count>(count);
    } else {
        // Rounded up, so that a third of a second comes back as one third.
        return -divide_down(-wide_count{length.count()} * scale::num, scale::den);
    }
}

template <class Duration>
std::optional<Duration> from_nanoseconds(wide_count count) noexcept
{
    using rep = typename Duration::rep;
    if constexpr (std::is_floating_point_v<rep>) {
        return std::chrono::duration_cast<Duration>(
            std::chrono::duration<long double, std::nano>{static_cast<long double>(count)});
    } else {
        using scale = std::ratio_divide<typename Duration::period, std::nano>;
        const wide_count ticks = divide_down(count * scale::den, scale::num);
        if (ticks < std::numeric_limits<rep>::min() || ticks > std::numeric_limits<rep>::max()) {
            return std::nullopt;
        }
        return Duration{static_cast<rep>(ticks)};
    }
}

/// The body of a timestamp, in the shortest of its three forms.
struct timestamp {
    static constexpr std::int8_t extension_type = -1;

    /// Throws if the seconds do not fit 64 bits.
    explicit timestamp(wide_count since_epoch);

    std::array<char, 12> bytes{};
    std::uint32_t size = 0;
};

/// Nanoseconds since the epoch, if `source` is a valid timestamp.
[[nodiscard]] std::optional<wide_count> read_timestamp(const msgpack::object& source) noexcept;

template <class Duration>
Duration fit_or_throw(std::optional<wide_count> count)
{
    const std::optional<Duration> fitted =
        count ? from_nanoseconds<Duration>(*count) : std::nullopt;
    if (!fitted) {
        throw msgpack::type_error{};
    }
    return *fitted;
}

} // namespace act::rpc::detail

// MSGPACK_DEFINE does not compile for a member with no adaptor, so these have to be adaptors. They
// are in msgpack-cxx's oldest namespace, where a program's own adaptor overrides them.
// NOLINTBEGIN(bugprone-return-const-ref-from-parameter): msgpack-cxx requires it.

template <class Duration>
struct msgpack::v1::adaptor::pack<std::chrono::sys_time<Duration>> {
    template <class Packer>
    Packer& operator()(Packer& out, std::chrono::sys_time<Duration> time) const
    {
        using act::rpc::detail::timestamp;
        const timestamp body{act::rpc::detail::to_nanoseconds(time.time_since_epoch())};
        return out.pack_ext(body.size, timestamp::extension_type)
            .pack_ext_body(body.bytes.data(), body.size);
    }
};

template <class Duration>
struct msgpack::v1::adaptor::convert<std::chrono::sys_time<Duration>> {
    const msgpack::object& operator()(const msgpack::object& source,
                                      std::chrono::sys_time<Duration>& time) const
    {
        time = std::chrono::sys_time<Duration>{
            act::rpc::detail::fit_or_throw<Duration>(act::rpc::detail::read_timestamp(source))};
        return source;
    }
};

/// Newer releases have one that does not compile for minutes or days. Without it, `convert` is
/// used.
template <class Duration>
    requires std::ratio_greater_v<typename Duration::period, std::ratio<1>>
struct msgpack::v1::adaptor::as<std::chrono::sys_time<Duration>> {};

template <class Rep, class Period>
struct msgpack::v1::adaptor::pack<std::chrono::duration<Rep, Period>> {
    template <class Packer>
    Packer& operator()(Packer& out, std::chrono::duration<Rep, Period> length) const
    {
        const auto fitted = act::rpc::detail::from_nanoseconds<std::chrono::nanoseconds>(
            act::rpc::detail::to_nanoseconds(length));
        if (!fitted) {
            act::rpc::detail::throw_time_out_of_range();
        }
        return out.pack_int64(fitted->count());
    }
};

template <class Rep, class Period>
struct msgpack::v1::adaptor::convert<std::chrono::duration<Rep, Period>> {
    const msgpack::object& operator()(const msgpack::object& source,
                                      std::chrono::duration<Rep, Period>& length) const
    {
        length = act::rpc::detail::fit_or_throw<std::chrono::duration<Rep, Period>>(
            source.as<std::int64_t>());
        return source;
    }
};

// NOLINTEND(bugprone-return-const-ref-from-parameter)
