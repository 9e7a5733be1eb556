#pragma once

#include "harness/check.hpp"

#include <array>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace bench::calls {

inline constexpr std::chrono::seconds deadline{5};

using payload = std::array<char, 48>;

/// No two calls send the same bytes, so a reply that reaches the wrong caller is noticed.
inline payload payload_of(std::uint64_t call)
{
    payload bytes{};
    bytes.fill('e');
    std::memcpy(bytes.data(), &call, sizeof call);
    return bytes;
}

inline std::string_view view_of(const payload& bytes)
{
    return {bytes.data(), bytes.size()};
}

inline payload to_payload(std::string_view body)
{
    payload bytes{};
    check(body.size() == bytes.size(), "a reply has the wrong length");
    std::memcpy(bytes.data(), body.data(), bytes.size());
    return bytes;
}

inline void check_reply(std::uint64_t call, const payload& reply)
{
    check(reply == payload_of(call), "a reply differs from its request");
}

} // namespace bench::calls
