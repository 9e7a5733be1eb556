#pragma once

#include <act/rpc/detail/packer.hpp>

#include <endian.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace act::rpc::detail {

using item_type = msgpack::type::object_type;

/// The one byte that MessagePack leaves unused.
inline constexpr unsigned char unused_marker = 0xc1;

/// The start of one MessagePack item.
struct head {
    item_type type;
    /// Bytes in the head itself.
    std::uint32_t size;
    /// A scalar's bits, a string's length, or a container's count. A signed integer is a
    /// `NEGATIVE_INTEGER` here, whatever its sign.
    std::uint64_t number;

    /// Bytes that follow the head and belong to it. An extension's type is one of them.
    [[nodiscard]] std::uint64_t payload() const noexcept
    {
        using enum msgpack::type::object_type;
        return type == STR || type == BIN || type == EXT ? number + (type == EXT ? 1 : 0) : 0;
    }

    /// Items that follow the head and belong to it.
    [[nodiscard]] std::uint64_t children() const noexcept
    {
        using enum msgpack::type::object_type;
        return type == ARRAY || type == MAP ? number << (type == MAP ? 1U : 0U) : 0;
    }
};

/// The markers 0xc0 to 0xdf. Where a head is one byte, its number is given here.
inline constexpr std::array<head, 32> marked_heads = [] {
    using enum msgpack::type::object_type;
    constexpr item_type unsigned_integer = POSITIVE_INTEGER;
    constexpr item_type signed_integer = NEGATIVE_INTEGER;
    // clang-format off
    return std::array<head, 32>{{
        {NIL, 1, 0}, {NIL, 1, 0}, {BOOLEAN, 1, 0}, {BOOLEAN, 1, 1},
        {BIN, 2, 0}, {BIN, 3, 0}, {BIN, 5, 0},
        {EXT, 2, 0}, {EXT, 3, 0}, {EXT, 5, 0},
        {FLOAT32, 5, 0}, {FLOAT64, 9, 0},
        {unsigned_integer, 2, 0}, {unsigned_integer, 3, 0}, {unsigned_integer, 5, 0}, {unsigned_integer, 9, 0},
        {signed_integer, 2, 0}, {signed_integer, 3, 0}, {signed_integer, 5, 0}, {signed_integer, 9, 0},
        {EXT, 1, 1}, {EXT, 1, 2}, {EXT, 1, 4}, {EXT, 1, 8}, {EXT, 1, 16},
        {STR, 2, 0}, {STR, 3, 0}, {STR, 5, 0},
        {ARRAY, 3, 0}, {ARRAY, 5, 0}, {MAP, 3, 0}, {MAP, 5, 0},
    }};
    // clang-format on
}();

template <class Bits>
[[gnu::always_inline]] inline Bits load(const char* at) noexcept
{
    Bits bits = 0;
    std::memcpy(&bits, at, sizeof bits);
    return bits;
}

/// Reads a head. If its `size` comes out over `available`, the rest of it means nothing.
[[gnu::always_inline]] inline head read_head(const char* at, std::size_t available) noexcept
{
    using enum msgpack::type::object_type;
    const std::uint64_t marker = static_cast<unsigned char>(*at);
    if (marker < 0x80) {
        return {POSITIVE_INTEGER, 1, marker};
    }
    if (marker < 0xa0) {
        return {marker < 0x90 ? MAP : ARRAY, 1, marker & 0x0fU};
    }
    if (marker < 0xc0) {
        return {STR, 1, marker & 0x1fU};
    }
    if (marker >= 0xe0) {
        return {NEGATIVE_INTEGER, 1, marker | ~std::uint64_t{0xff}};
    }
    head found = marked_heads[marker - 0xc0];
    if (found.size == 1 || found.size > available) {
        return found;
    }
    if (found.size == 2) {
        found.number = static_cast<unsigned char>(at[1]);
    } else if (found.size == 3) {
        found.number = be16toh(load<std::uint16_t>(at + 1));
    } else if (found.size == 5) {
        found.number = be32toh(load<std::uint32_t>(at + 1));
    } else {
        found.number = be64toh(load<std::uint64_t>(at + 1));
    }
    if (found.type == NEGATIVE_INTEGER) {
        const std::uint64_t sign = std::uint64_t{1} << ((8 * (found.size - 1)) - 1);
        found.number = (found.number ^ sign) - sign;
    }
    return found;
}

} // namespace act::rpc::detail
