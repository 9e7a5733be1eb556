#pragma once

#include "harness/check.hpp"

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace bench {

/// A number as the cookie of a reference. It is not formatted, as that would be timed too.
inline std::string to_cookie(std::uint64_t number)
{
    return {reinterpret_cast<const char*>(&number), sizeof number};
}

inline std::uint64_t from_cookie(std::string_view cookie)
{
    std::uint64_t number = 0;
    check(cookie.size() == sizeof number, "a cookie came back changed");
    std::memcpy(&number, cookie.data(), sizeof number);
    return number;
}

} // namespace bench
