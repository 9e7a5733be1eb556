#include "harness/sides.hpp"

#include <cerrno>
#include <cstddef>
#include <future>
#include <system_error>
#include <vector>

#include <sched.h>

namespace bench {
namespace {

std::vector<std::size_t> allowed_cores()
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
        throw std::system_error{errno, std::system_category(), "cannot list the cores"};
    }
    std::vector<std::size_t> cores;
    for (std::size_t core = 0; core < CPU_SETSIZE; ++core) {
        if (CPU_ISSET(core, &allowed)) {
            cores.push_back(core);
        }
    }
    return cores;
}

std::future<void> start_on(std::size_t core, const std::function<void()>& side)
{
    return std::async(std::launch::async, [core, &side] {
        cpu_set_t only{};
        CPU_SET(core, &only);
        if (sched_setaffinity(0, sizeof only, &only) != 0) {
            throw std::system_error{errno, std::system_category(), "cannot pin a thread"};
        }
        side();
    });
}

} // namespace

void run_sides(const std::function<void()>& server, const std::function<void()>& client,
               const std::function<void()>& stop_server)
{
    const auto cores = allowed_cores();
    auto serving = start_on(cores[1 % cores.size()], server);
    auto calling = start_on(cores.front(), client);
    calling.wait();
    stop_server();
    // The server's failure comes first: the client's would only be its consequence.
    serving.get();
    calling.get();
}

} // namespace bench
