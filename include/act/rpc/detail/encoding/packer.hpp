#pragma once

#include <act/channel/byte_buffer.hpp>
#include <act/rpc/detail/encoding/serialisable.hpp>
#include <act/rpc/detail/encoding/time_encoding.hpp>

#include <msgpack.hpp>

#include <endian.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace act::rpc::detail {

using packer = msgpack::packer<byte_buffer>;

} // namespace act::rpc::detail

/// Inlined, so that a head of a few bytes is a few stores and not a call to memcpy.
template <>
[[gnu::always_inline]] inline void act::rpc::detail::packer::append_buffer(const char* buf,
                                                                           std::size_t len)
{
    m_stream.write(buf, len);
}

namespace act::rpc::detail {

template <class Bits>
void write_marked(byte_buffer& out, unsigned char marker, Bits big_endian)
{
    const std::size_t size = out.size();
    char* const at = out.room(1 + sizeof big_endian).data();
    *at = static_cast<char>(marker);
    std::memcpy(at + 1, &big_endian, sizeof big_endian);
    out.resize(size + 1 + sizeof big_endian);
}

} // namespace act::rpc::detail

// Older releases of msgpack-cxx pack 2.0 as the integer 2, which a typed peer takes for a mistake.

template <>
inline act::rpc::detail::packer& act::rpc::detail::packer::pack_float(float d)
{
    act::rpc::detail::write_marked(m_stream, 0xca, htobe32(std::bit_cast<std::uint32_t>(d)));
    return *this;
}

template <>
inline act::rpc::detail::packer& act::rpc::detail::packer::pack_double(double d)
{
    act::rpc::detail::write_marked(m_stream, 0xcb, htobe64(std::bit_cast<std::uint64_t>(d)));
    return *this;
}

/// msgpack-cxx would take the length of a null pointer.
template <>
inline act::rpc::detail::packer&
msgpack::v1::adaptor::pack<const char*>::operator()(act::rpc::detail::packer& o,
                                                    const char* v) const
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

/// Numbers and strings are inlined whole.
template <class T>
    requires is_flat<T> && packable<T>
[[gnu::flatten]] void pack_into(byte_buffer& out, const T& content)
{
    packer{out}.pack(content);
}

} // namespace act::rpc::detail
