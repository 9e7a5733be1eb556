#include "sockets.hpp"

#include <act/asio.hpp>

#include ACT_ASIO_HEADER(ip/tcp.hpp)
#include ACT_ASIO_HEADER(local/stream_protocol.hpp)

#include <fcntl.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cstring>

namespace act {
namespace detail {
namespace {

template <class Endpoint>
Endpoint narrowed(const socket_address& address)
{
    Endpoint specific;
    std::memcpy(specific.data(), address.data(), std::min(address.size(), specific.capacity()));
    specific.resize(address.size());
    return specific;
}

} // namespace

void disown_descriptor(int descriptor) noexcept
{
    if (descriptor < 0) {
        return;
    }
    // A stand-in keeps the number taken, so that Asio cannot close another thread's new file.
    const int stand_in = ::eventfd(0, EFD_CLOEXEC);
    if (stand_in < 0) {
        ::close(descriptor);
        return;
    }
    ::dup3(stand_in, descriptor, O_CLOEXEC);
    ::close(stand_in);
}

act::error left_to_parent()
{
    return explain(errc::disconnected, "the connection stayed with the parent of a fork");
}

void tune(stream_socket& socket, const channel_options& options) noexcept
{
    // A Unix socket refuses the TCP options, and needs none of them.
    const auto set = [descriptor = socket.native_handle()](int level, int name, int value) {
        static_cast<void>(::setsockopt(descriptor, level, name, &value, sizeof value));
    };
    set(IPPROTO_TCP, TCP_NODELAY, 1);
    if (options.peer_timeout.is_finite()) {
        const auto seconds = static_cast<int>(std::clamp<std::int64_t>(
            std::chrono::ceil<std::chrono::seconds>(options.peer_timeout.duration()).count(), 1,
            30'000));
        // The kernel gives up only when a probe is due, so probes that go unanswered come often.
        const int idle = std::max(1, 2 * seconds / 3);
        const int interval = std::max(1, seconds / 60);
        set(SOL_SOCKET, SO_KEEPALIVE, 1);
        set(IPPROTO_TCP, TCP_KEEPIDLE, idle);
        set(IPPROTO_TCP, TCP_KEEPINTVL, interval);
        set(IPPROTO_TCP, TCP_KEEPCNT, std::max(1, (seconds - idle) / interval));
        // This ends the probes, and also covers unacknowledged bytes, for which there are none.
        set(IPPROTO_TCP, TCP_USER_TIMEOUT, seconds * 1000);
    }
}

bool peer_has_closed(int descriptor) noexcept
{
    pollfd question{descriptor, POLLRDHUP, 0};
    return ::poll(&question, 1, 0) > 0;
}

clock::duration since_last_arrival(int descriptor) noexcept
{
    constexpr std::uint32_t longest_tick = 10; // The kernel counts in ticks, and may round up.
    tcp_info state{};
    socklen_t size = sizeof state;
    static_cast<void>(::getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &state, &size));
    return std::chrono::milliseconds{std::max(state.tcpi_last_data_recv, longest_tick) -
                                     longest_tick};
}

std::size_t unacknowledged_bytes(int descriptor) noexcept
{
    int count = 0;
    return ::ioctl(descriptor, SIOCOUTQ, &count) == 0 ? static_cast<std::size_t>(count) : 0;
}

bool send_end(int descriptor, std::string& last_bytes) noexcept
{
    while (!last_bytes.empty()) {
        const ssize_t sent =
            ::send(descriptor, last_bytes.data(), last_bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0) {
            return errno != EAGAIN; // After any other error there is nobody left to tell.
        }
        last_bytes.erase(0, static_cast<std::size_t>(sent));
    }
    ::shutdown(descriptor, SHUT_WR);
    return true;
}

endpoint to_endpoint(const socket_address& address)
{
    switch (address.protocol().family()) {
    case AF_INET:
    case AF_INET6:
        return narrowed<asio::ip::tcp::endpoint>(address);
    case AF_UNIX:
        return narrowed<asio::local::stream_protocol::endpoint>(address);
    default:
        return {};
    }
}

std::unique_ptr<transport> plain_transport(stream_socket socket)
{
    return std::make_unique<socket_transport<stream_socket>>(std::move(socket));
}

} // namespace detail

std::unique_ptr<transport> server_transport(stream_socket accepted, const channel_options& options)
{
    detail::tune(accepted, options);
    return options.tls ? detail::tls_server_transport(std::move(accepted), options)
                       : detail::plain_transport(std::move(accepted));
}

} // namespace act
