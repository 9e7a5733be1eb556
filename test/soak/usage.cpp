#include "usage.hpp"

#include <fmt/format.h>

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <stdexcept>

namespace act::soak {

std::chrono::duration<double> cpu_time(pid_t process)
{
    clockid_t clock{};
    timespec used{};
    if (::clock_getcpuclockid(process, &clock) != 0 || ::clock_gettime(clock, &used) != 0) {
        throw std::runtime_error{fmt::format("cannot read the CPU time of process {}", process)};
    }
    return std::chrono::seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec};
}

std::size_t resident_bytes(pid_t process)
{
    std::size_t mapped = 0;
    std::size_t resident = 0;
    if (!(std::ifstream{fmt::format("/proc/{}/statm", process)} >> mapped >> resident)) {
        throw std::runtime_error{fmt::format("cannot read the memory of process {}", process)};
    }
    return resident * static_cast<std::size_t>(::getpagesize());
}

std::size_t descriptors(pid_t process)
{
    return static_cast<std::size_t>(std::ranges::distance(
        std::filesystem::directory_iterator{fmt::format("/proc/{}/fd", process)}));
}

void allow_descriptors(std::size_t count)
{
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = std::max<rlim_t>(limit.rlim_cur, count);
    if (::setrlimit(RLIMIT_NOFILE, &limit) != 0) {
        throw std::runtime_error{
            fmt::format("this size needs {} descriptors, and the hard limit is {}: raise it "
                        "(ulimit -Hn), or ask for fewer --connections",
                        count, limit.rlim_max)};
    }
}

} // namespace act::soak
