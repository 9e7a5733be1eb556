#include "echo/servers.hpp"

#include <cstddef>
#include <thread>
#include <utility>
#include <vector>

#include <sys/socket.h>

namespace bench::echo {
namespace {

void serve_blocking(descriptor socket)
{
    block bytes{};
    ssize_t count = 0;
    do {
        count = recv(socket.get(), bytes.data(), bytes.size(), 0);
    } while (count > 0 && send(socket.get(), bytes.data(), static_cast<std::size_t>(count),
                               MSG_NOSIGNAL) == count);
}

} // namespace

void thread_per_connection(sockets accepted)
{
    std::vector<std::jthread> threads;
    threads.reserve(accepted.size());
    for (auto& each : accepted) {
        threads.emplace_back(serve_blocking, std::move(each));
    }
}

} // namespace bench::echo
