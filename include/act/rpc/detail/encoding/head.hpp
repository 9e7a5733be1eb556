#pragma once

#include <act/rpc/detail/encoding/packer.hpp>

#include <endian.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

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
    std::uint64_t payload;
    /// Items that follow the head and belong to it.
    std::uint64_t children;
};

[[gnu::always_inline]] inline head make_head(item_type type, std::uint32_t size,
                                             std::uint64_t number) noexcept
{
    using enum msgpack::type::object_type;
    const bool has_payload = type == STR || type == BIN || type == EXT;
    const bool has_children = type == ARRAY || type == MAP;
    return {type, size, number, has_payload ? number + (type == EXT ? 1 : 0) : 0,
            has_children ? number * (type == MAP ? 2 : 1) : 0};
}

/// A head whose number follows its marker, big-endian.
template <class Number>
[[gnu::always_inline]] inline head wide_head(item_type type, const char* at,
                                             std::size_t available) noexcept
{
    std::make_unsigned_t<Number> bits = 0;
    if (available > sizeof bits) {
        std::memcpy(&bits, at + 1, sizeof bits);
    }
    if constexpr (sizeof bits == 2) {
        bits = be16toh(bits);
    } else if constexpr (sizeof bits == 4) {
        bits = be32toh(bits);
    } else if constexpr (sizeof bits == 8) {
        bits = be64toh(bits);
    }
    return make_head(type, 1 + sizeof bits, static_cast<std::uint64_t>(static_cast<Number>(bits)));
}

/// Returns `use(head)`. If its `size` comes out over `available`, only its type means anything.
///
/// Branches, not a table: with constant sizes the processor runs ahead to the next item.
/// `use` is inlined in each branch, where what it does not need for that type falls away.
template <class Use>
[[gnu::always_inline]] inline auto with_head(const char* at, std::size_t available, Use use)
{
    using enum msgpack::type::object_type;
    const std::uint64_t marker = static_cast<unsigned char>(*at);
    if (marker < 0x80) {
        return use(make_head(POSITIVE_INTEGER, 1, marker));
    }
    if (marker < 0xa0) {
        return marker < 0x90 ? use(make_head(MAP, 1, marker & 0x0fU))
                             : use(make_head(ARRAY, 1, marker & 0x0fU));
    }
    if (marker < 0xc0) {
        return use(make_head(STR, 1, marker & 0x1fU));
    }
    // Ids, nil and short strings fill most messages, and a comparison is quicker than the switch's
    // table.
    if (marker == 0xce) {
        return use(wide_head<std::uint32_t>(POSITIVE_INTEGER, at, available));
    }
    if (marker <= unused_marker) {
        return use(make_head(NIL, 1, 0));
    }
    if (marker == 0xd9) {
        return use(wide_head<std::uint8_t>(STR, at, available));
    }
    // clang-format off
    switch (marker) {
    case 0xc2: case 0xc3: return use(make_head(BOOLEAN, 1, marker & 1U));
    case 0xc4: return use(wide_head<std::uint8_t>(BIN, at, available));
    case 0xc5: return use(wide_head<std::uint16_t>(BIN, at, available));
    case 0xc6: return use(wide_head<std::uint32_t>(BIN, at, available));
    case 0xc7: return use(wide_head<std::uint8_t>(EXT, at, available));
    case 0xc8: return use(wide_head<std::uint16_t>(EXT, at, available));
    case 0xc9: return use(wide_head<std::uint32_t>(EXT, at, available));
    case 0xca: return use(wide_head<std::uint32_t>(FLOAT32, at, available));
    case 0xcb: return use(wide_head<std::uint64_t>(FLOAT64, at, available));
    case 0xcc: return use(wide_head<std::uint8_t>(POSITIVE_INTEGER, at, available));
    case 0xcd: return use(wide_head<std::uint16_t>(POSITIVE_INTEGER, at, available));
    case 0xcf: return use(wide_head<std::uint64_t>(POSITIVE_INTEGER, at, available));
    case 0xd0: return use(wide_head<std::int8_t>(NEGATIVE_INTEGER, at, available));
    case 0xd1: return use(wide_head<std::int16_t>(NEGATIVE_INTEGER, at, available));
    case 0xd2: return use(wide_head<std::int32_t>(NEGATIVE_INTEGER, at, available));
    case 0xd3: return use(wide_head<std::int64_t>(NEGATIVE_INTEGER, at, available));
    case 0xd4: case 0xd5: case 0xd6: case 0xd7: case 0xd8:
        return use(make_head(EXT, 1, std::uint64_t{1} << (marker - 0xd4)));
    case 0xda: return use(wide_head<std::uint16_t>(STR, at, available));
    case 0xdb: return use(wide_head<std::uint32_t>(STR, at, available));
    case 0xdc: return use(wide_head<std::uint16_t>(ARRAY, at, available));
    case 0xdd: return use(wide_head<std::uint32_t>(ARRAY, at, available));
    case 0xde: return use(wide_head<std::uint16_t>(MAP, at, available));
    case 0xdf: return use(wide_head<std::uint32_t>(MAP, at, available));
    default: return use(make_head(NEGATIVE_INTEGER, 1, marker | ~std::uint64_t{0xff}));
    }
    // clang-format on
}

[[gnu::always_inline]] inline head read_head(const char* at, std::size_t available) noexcept
{
    return with_head(at, available, [](const head& found) { return found; });
}

} // namespace act::rpc::detail
