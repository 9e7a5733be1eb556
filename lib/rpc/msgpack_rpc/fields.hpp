// Reads the fields of a message. Each looks at one head and never at what follows it, so an
// envelope can be read before its message is known to be whole.
#pragma once

#include <act/core/timeout.hpp>
#include <act/rpc/detail/encoding/reader.hpp>

#include <cstdint>
#include <string_view>

namespace act::rpc::detail {

[[gnu::always_inline]] inline bool read_unsigned(reader& in, std::uint64_t& number) noexcept
{
    const head found = in.step();
    number = found.number;
    return found.type == msgpack::type::POSITIVE_INTEGER ||
           (found.type == msgpack::type::NEGATIVE_INTEGER &&
            static_cast<std::int64_t>(number) >= 0);
}

// pynvim sends a method's name as binary data.
[[gnu::always_inline]] inline bool read_name(reader& in, std::string_view& name) noexcept
{
    return in.read_bytes(name);
}

/// Leaves `left` as it is unless the field is a number of microseconds.
[[gnu::always_inline]] inline void read_time_left(reader in, timeout& left) noexcept
{
    if (std::uint64_t microseconds = 0; read_unsigned(in, microseconds)) {
        left = std::chrono::duration<std::uint64_t, std::micro>{microseconds};
    }
}

/// Steps into an array of at least `count` elements.
inline bool enter_array(reader& in, std::uint64_t count) noexcept
{
    const head found = in.step();
    return found.type == msgpack::type::ARRAY && found.number >= count;
}

} // namespace act::rpc::detail
