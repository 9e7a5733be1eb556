#include "harness/descriptors.hpp"

#include "harness/check.hpp"

#include <algorithm>

#include <sys/resource.h>

namespace bench {

std::size_t allow_connections(std::size_t wanted)
{
    constexpr rlim_t other_uses = 100;
    rlimit limit{};
    check(getrlimit(RLIMIT_NOFILE, &limit) == 0, "cannot read the limit on descriptors");
    limit.rlim_cur = limit.rlim_max;
    check(setrlimit(RLIMIT_NOFILE, &limit) == 0, "cannot raise the limit on descriptors");
    return std::min<std::size_t>(wanted, (limit.rlim_max - other_uses) / 2 / 100 * 100);
}

} // namespace bench
