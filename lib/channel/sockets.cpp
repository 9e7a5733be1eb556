#include "sockets.hpp"

#include <act/channel/detail/outbox.hpp>

#include <asio/ip/tcp.hpp>
#include <asio/local/stream_protocol.hpp>

#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cstring>

namespace act {
namespace detail {
namespace {

/// Sends each frame of the outbox as a datagram of its own.
class udp_transport final : public transport {
public:
    explicit udp_transport(datagram_socket connected) : socket_{std::move(connected)} {}

    void async_read_some(asio::mutable_buffer into, handler done) override
    {
        socket_.async_receive(into, std::move(done));
    }

    void async_write_some(asio::const_buffer from, handler done) override
    {
        datagram_prefix size = 0;
        std::memcpy(&size, from.data(), sizeof size);
        socket_.async_send(asio::buffer(from + sizeof size, size),
                           [done = std::move(done)](std::error_code error, std::size_t sent) {
                               done(error, sizeof(datagram_prefix) + sent);
                           });
    }

    void cancel() noexcept override { socket_.cancel(ignored_); }
    void close() noexcept override { socket_.close(ignored_); }

private:
    datagram_socket socket_;
    std::error_code ignored_;
};

template <class Endpoint>
Endpoint narrowed(const stream_socket::endpoint_type& address)
{
    Endpoint specific;
    std::memcpy(specific.data(), address.data(), std::min(address.size(), specific.capacity()));
    specific.resize(address.size());
    return specific;
}

} // namespace

void tune(stream_socket& socket, const channel_options& options) noexcept
{
    // A Unix socket refuses the TCP options, and needs none of them.
    const auto set = [descriptor = socket.native_handle()](int level, int name, int value) {
        static_cast<void>(::setsockopt(descriptor, level, name, &value, sizeof value));
    };
    set(IPPROTO_TCP, TCP_NODELAY, 1);
    if (options.peer_timeout.is_finite()) {
        constexpr int probes = 3;
        const auto seconds =
            std::chrono::ceil<std::chrono::seconds>(options.peer_timeout.duration());
        const auto third =
            static_cast<int>(std::clamp<std::int64_t>(seconds.count() / 3, 1, 10'000));
        set(SOL_SOCKET, SO_KEEPALIVE, 1);
        set(IPPROTO_TCP, TCP_KEEPIDLE, 2 * third);
        set(IPPROTO_TCP, TCP_KEEPINTVL, std::max(1, third / probes));
        set(IPPROTO_TCP, TCP_KEEPCNT, probes);
        // Keep-alive does not run while bytes are unacknowledged.
        set(IPPROTO_TCP, TCP_USER_TIMEOUT, 4 * third * 1000);
    }
}

bool peer_has_closed(int descriptor) noexcept
{
    pollfd question{descriptor, POLLRDHUP, 0};
    return ::poll(&question, 1, 0) > 0;
}

bool is_acknowledged(int descriptor) noexcept
{
    int unacknowledged = 0;
    return ::ioctl(descriptor, SIOCOUTQ, &unacknowledged) != 0 || unacknowledged == 0;
}

endpoint to_endpoint(const stream_socket::endpoint_type& address)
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

std::unique_ptr<transport> datagram_transport(datagram_socket connected)
{
    return std::make_unique<udp_transport>(std::move(connected));
}

} // namespace detail

std::unique_ptr<transport> server_transport(stream_socket accepted, const channel_options& options)
{
    detail::tune(accepted, options);
    return options.tls ? detail::tls_server_transport(std::move(accepted), options.tls)
                       : detail::plain_transport(std::move(accepted));
}

} // namespace act
