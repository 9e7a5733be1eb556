#pragma once

// Numbers, strings, bytes and times.

#include <act/rpc/detail/encoding/decoder.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace act::rpc::detail {

template <std::integral T>
struct decoder<T> {
    static T make(reader& in, arena& /*memory*/)
    {
        constexpr auto least = static_cast<std::int64_t>(+std::numeric_limits<T>::min());
        constexpr auto most = static_cast<std::uint64_t>(std::numeric_limits<T>::max());
        const char* const start = in.position();
        return in.step([start](const head& found) __attribute__((always_inline)) {
            const auto with_sign = static_cast<std::int64_t>(found.number);
            const bool is_signed = found.type == msgpack::type::NEGATIVE_INTEGER;
            const bool fits = is_signed && with_sign < 0
                                  ? with_sign >= least
                                  : (is_signed || found.type == msgpack::type::POSITIVE_INTEGER) &&
                                        found.number <= most;
            if (!fits) [[unlikely]] {
                throw_wrong_integer(start, least, most);
            }
            return static_cast<T>(found.number);
        });
    }
};

template <>
struct decoder<bool> {
    static bool make(reader& in, arena& /*memory*/)
    {
        const char* const start = in.position();
        const head found = in.step();
        if (found.type != msgpack::type::BOOLEAN) [[unlikely]] {
            throw_mismatch(start, "true or false");
        }
        return found.number != 0;
    }
};

template <std::floating_point T>
struct decoder<T> {
    static T make(reader& in, arena& /*memory*/)
    {
        const char* const start = in.position();
        return in.step([start](const head& found) __attribute__((always_inline)) {
            switch (found.type) {
            case msgpack::type::POSITIVE_INTEGER:
                return static_cast<T>(found.number);
            case msgpack::type::NEGATIVE_INTEGER:
                return static_cast<T>(static_cast<std::int64_t>(found.number));
            case msgpack::type::FLOAT32:
                return static_cast<T>(
                    std::bit_cast<float>(static_cast<std::uint32_t>(found.number)));
            case msgpack::type::FLOAT64:
                return narrow(std::bit_cast<double>(found.number), start);
            default:
                throw_mismatch(start, "a number");
            }
        });
    }

private:
    static T narrow(double wide, const char* start)
    {
        const auto rounded = static_cast<T>(wide);
        if (sizeof(T) < sizeof wide && std::isinf(rounded) && !std::isinf(wide)) [[unlikely]] {
            throw_mismatch(start, "a number that fits a 32-bit float");
        }
        return rounded;
    }
};

/// Peers disagree on which of `str` and `bin` is which, so either will do for both.
inline std::string_view decode_bytes(reader& in, const char* wanted)
{
    const char* const start = in.position();
    std::string_view bytes;
    if (!in.read_bytes(bytes)) [[unlikely]] {
        throw_mismatch(start, wanted);
    }
    return bytes;
}

template <>
struct decoder<std::string_view> {
    static std::string_view make(reader& in, arena& /*memory*/)
    {
        return decode_bytes(in, "a string");
    }
};

template <>
struct decoder<std::string> {
    static std::string make(reader& in, arena& /*memory*/)
    {
        return std::string{decode_bytes(in, "a string")};
    }

    static void read(reader& in, arena& /*memory*/, std::string& target)
    {
        target.clear();
        target.append(decode_bytes(in, "a string"));
    }
};

template <byte_type Byte, class Allocator>
struct decoder<std::vector<Byte, Allocator>> {
    static void read(reader& in, arena& /*memory*/, std::vector<Byte, Allocator>& target)
    {
        const std::string_view bytes = decode_bytes(in, "binary data");
        const auto* const first = reinterpret_cast<const Byte*>(bytes.data());
        target.assign(first, first + bytes.size());
    }
};

/// Fills the `Size` bytes at `target`.
template <std::size_t Size>
[[gnu::always_inline]] inline void decode_fixed_bytes(reader& in, [[maybe_unused]] void* target)
{
    const char* const start = in.position();
    std::string_view bytes;
    if (!in.read_bytes(bytes) || bytes.size() != Size) [[unlikely]] {
        throw_wrong_bytes(start, Size, /*may_be_shorter=*/false);
    }
    if constexpr (Size != 0) {
        std::memcpy(target, bytes.data(), Size);
    }
}

/// A C string is packed only up to its null, though some peers send that too.
inline void decode_c_string(reader& in, std::span<char> target)
{
    const char* const start = in.position();
    std::string_view bytes;
    if (!in.read_bytes(bytes) || bytes.size() > target.size() ||
        (bytes.size() == target.size() && bytes.back() != '\0')) [[unlikely]] {
        throw_wrong_bytes(start, target.size() - 1, /*may_be_shorter=*/true);
    }
    std::fill(std::ranges::copy(bytes, target.begin()).out, target.end(), '\0');
}

template <byte_type Byte, std::size_t Size>
struct decoder<std::array<Byte, Size>> {
    static void read(reader& in, arena& /*memory*/, std::array<Byte, Size>& target)
    {
        decode_fixed_bytes<Size>(in, target.data());
    }
};

// NOLINTBEGIN(*-avoid-c-arrays): a struct may have one.
template <byte_type Byte, std::size_t Size>
struct decoder<Byte[Size]> {
    static void read(reader& in, arena& /*memory*/, Byte (&target)[Size])
    {
        if constexpr (std::same_as<Byte, char>) {
            decode_c_string(in, target);
        } else {
            decode_fixed_bytes<Size>(in, std::data(target));
        }
    }
};
// NOLINTEND(*-avoid-c-arrays)

template <class Duration>
struct decoder<std::chrono::sys_time<Duration>> {
    static std::chrono::sys_time<Duration> make(reader& in, arena& /*memory*/)
    {
        const char* const start = in.position();
        const std::optional<wide_count> since_epoch = read_timestamp(in.shallow());
        if (!since_epoch) {
            throw_mismatch(start, "a timestamp");
        }
        const std::optional<Duration> fitted = from_nanoseconds<Duration>(*since_epoch);
        if (!fitted) {
            throw mismatch{"is a time outside the range of its type"};
        }
        return std::chrono::sys_time<Duration>{*fitted};
    }
};

template <class Rep, class Period>
struct decoder<std::chrono::duration<Rep, Period>> {
    using duration = std::chrono::duration<Rep, Period>;

    static duration make(reader& in, arena& memory)
    {
        const auto fitted = from_nanoseconds<duration>(decode<std::int64_t>(in, memory));
        if (!fitted) {
            throw mismatch{"is a duration outside the range of its type"};
        }
        return *fitted;
    }
};

} // namespace act::rpc::detail
