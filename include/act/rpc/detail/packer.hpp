#pragma once

#include <act/channel/byte_buffer.hpp>
#include <act/rpc/detail/serialisable.hpp>
#include <act/rpc/detail/time_encoding.hpp>

#include <msgpack.hpp>

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace act::rpc::detail {

using packer = msgpack::packer<byte_buffer>;

template <class Bits>
std::array<char, 1 + sizeof(Bits)> marked_big_endian(unsigned char marker, Bits bits) noexcept
{
    std::array<char, 1 + sizeof(Bits)> bytes{static_cast<char>(marker)};
    for (std::size_t index = sizeof(Bits); index != 0; --index, bits >>= 8U) {
        bytes[index] = static_cast<char>(bits);
    }
    return bytes;
}

} // namespace act::rpc::detail

// Older releases of msgpack-cxx pack 2.0 as the integer 2, which a typed peer takes for a mistake.

template <>
inline act::rpc::detail::packer& act::rpc::detail::packer::pack_float(float d)
{
    const auto bytes = act::rpc::detail::marked_big_endian(0xca, std::bit_cast<std::uint32_t>(d));
    append_buffer(bytes.data(), bytes.size());
    return *this;
}

template <>
inline act::rpc::detail::packer& act::rpc::detail::packer::pack_double(double d)
{
    const auto bytes = act::rpc::detail::marked_big_endian(0xcb, std::bit_cast<std::uint64_t>(d));
    append_buffer(bytes.data(), bytes.size());
    return *this;
}

/// msgpack-cxx would take the length of a null pointer.
template <>
inline act::rpc::detail::packer&
msgpack::v1::adaptor::pack<const char*>::operator()(act::rpc::detail::packer& o, const char* v) const
{
    return v != nullptr ? o.pack(std::string_view{v}) : o.pack_nil();
}

namespace act::rpc::detail {

template <class T>
inline constexpr bool is_flat =
    std::is_arithmetic_v<T> || std::is_convertible_v<const T&, std::string_view>;

template <class... Members>
inline constexpr bool is_flat<std::tuple<Members...>> =
    std::conjunction_v<std::bool_constant<is_flat<std::decay_t<Members>>>...>;

template <class T>
void pack_into([[maybe_unused]] byte_buffer& out, [[maybe_unused]] const T& content)
{
    if constexpr (packable<T>) {
        packer{out}.pack(content);
    } else {
        require_packable<T>();
    }
}

/// Numbers and strings are inlined whole, or each byte of their heads would be a call to memcpy.
template <class T>
    requires is_flat<T> && packable<T>
[[gnu::flatten]] void pack_into(byte_buffer& out, const T& content)
{
    packer{out}.pack(content);
}

} // namespace act::rpc::detail
