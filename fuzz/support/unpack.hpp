// msgpack-cxx's own unpacker, as the judge of what bytes mean.
#pragma once

#include <act/rpc/value.hpp>

#include <optional>
#include <string_view>

namespace act::fuzz {

/// The value at `offset`, which moves past it. Nothing if there is none, or if a container claims
/// over `most_items`: the unpacker would allocate for them all.
inline std::optional<msgpack::object_handle> unpack(std::string_view bytes, std::size_t& offset,
                                                    std::size_t most_items)
{
    try {
        return msgpack::unpack(bytes.data(), bytes.size(), offset, nullptr, nullptr,
                               msgpack::unpack_limit{most_items, most_items});
    } catch (const msgpack::unpack_error&) {
        return std::nullopt;
    }
}

} // namespace act::fuzz
