#include "harness/descriptors.hpp"

#include "harness/check.hpp"

#include <algorithm>

#include <sys/resource.h>

namespace bench {

std::size_t allow_connections(std::size_t wanted)
{
    constexpr rlim_t other_uses = 100;
    rlimit limit{};
    check_errno(getrlimit(RLIMIT_NOFILE, &limit));
    limit.rlim_cur = limit.rlim_max;
    check_errno(setrlimit(RLIMIT_NOFILE, &limit));
    return std::min<std::size_t>(wanted, (limit.rlim_max - other_uses) / 2 / 100 * 100);
}

} // namespace bench
