#include "harness/socket_pairs.hpp"

#include "harness/check.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

namespace bench {
namespace {

descriptor undelayed_socket()
{
    descriptor made{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    const int on = 1;
    check_errno(setsockopt(made.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on));
    return made;
}

} // namespace

descriptor::descriptor(int number) : number_{check_errno(number)} {}

descriptor::~descriptor()
{
    if (number_ >= 0) {
        close(number_);
    }
}

socket_pairs connect_pairs(std::size_t count)
{
    // Accepted sockets inherit its option.
    const descriptor listener = undelayed_socket();
    sockaddr_in loopback{};
    loopback.sin_family = AF_INET;
    loopback.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    auto* const address = reinterpret_cast<sockaddr*>(&loopback);
    socklen_t size = sizeof loopback;
    check_errno(bind(listener.get(), address, size));
    check_errno(listen(listener.get(), 1));
    check_errno(getsockname(listener.get(), address, &size));

    socket_pairs pairs;
    while (pairs.clients.size() < count) {
        check_errno(connect(pairs.clients.emplace_back(undelayed_socket()).get(), address, size));
        pairs.servers.emplace_back(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    }
    return pairs;
}

} // namespace bench
