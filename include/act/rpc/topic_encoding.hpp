#pragma once

// A topic's data as MessagePack, for any transport between processes.

#include <act/rpc/value.hpp>
#include <act/topic/buffer.hpp>

#include <cstdint>
#include <span>
#include <string_view>

/// A buffer travels as `bin`.
template <>
struct msgpack::adaptor::pack<act::buffer> {
    template <class Packer>
    Packer& operator()(Packer& out, const act::buffer& data) const
    {
        const std::uint32_t size = msgpack::checked_get_container_size(data.size());
        return out.pack_bin(size).pack_bin_body(
            size != 0 ? reinterpret_cast<const char*>(data.bytes().data()) : "", size);
    }
};

/// It arrives as a copy that belongs to no pool.
template <>
struct msgpack::adaptor::convert<act::buffer> {
    const msgpack::object& operator()(const msgpack::object& source, act::buffer& data) const
    {
        const auto bytes = source.as<std::string_view>();
        data = act::buffer::copy_of(std::as_bytes(std::span{bytes}));
        // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): msgpack-cxx requires it.
        return source;
    }
};
