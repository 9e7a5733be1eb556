#pragma once

#include <cerrno>
#include <system_error>

namespace bench {

[[noreturn]] void fail(const char* reason);
[[noreturn]] void fail(std::error_code error);

/// Ends the benchmark unless `holds`: the speed of a wrong answer means nothing.
inline void check(bool holds, const char* otherwise)
{
    if (!holds) [[unlikely]] {
        fail(otherwise);
    }
}

inline void check(std::error_code error)
{
    if (error) [[unlikely]] {
        fail(error);
    }
}

/// Passes on the result of a system call, unless that failed.
template <class Result>
Result check_errno(Result result)
{
    if (result < 0) [[unlikely]] {
        fail({errno, std::system_category()});
    }
    return result;
}

} // namespace bench
