#pragma once

#include <act/channel/listener.hpp>

#include <asio/generic/datagram_protocol.hpp>

namespace act::detail {

/// Turns off Nagle's delay, as frames are batched already, and has the kernel find dead peers.
void tune(stream_socket& socket, const channel_options& options) noexcept;

[[nodiscard]] bool peer_has_closed(int descriptor) noexcept;
[[nodiscard]] bool is_acknowledged(int descriptor) noexcept;
[[nodiscard]] endpoint to_endpoint(const stream_socket::endpoint_type& address);

/// A stream whose lowest layer is a `stream_socket`.
template <class Stream>
class socket_transport : public stream_transport<Stream> {
public:
    template <class... Args>
    explicit socket_transport(stream_socket socket, Args&... args)
        : stream_transport<Stream>{std::move(socket), args...}
    {
        // Asked now, since a socket that was reset no longer knows.
        std::error_code unknown;
        remote_ = to_endpoint(this->stream().lowest_layer().remote_endpoint(unknown));
    }

    bool peer_has_closed() noexcept override { return detail::peer_has_closed(descriptor()); }

    bool is_delivered() noexcept override
    {
        return remote_.over() == endpoint::protocol::local || is_acknowledged(descriptor());
    }

    [[nodiscard]] endpoint remote() const override { return remote_; }

private:
    int descriptor() noexcept { return this->stream().lowest_layer().native_handle(); }

    endpoint remote_;
};

[[nodiscard]] std::unique_ptr<transport> plain_transport(stream_socket socket);

[[nodiscard]] std::unique_ptr<transport> tls_server_transport(stream_socket socket,
                                                              const tls& settings);

/// Checks the certificate against `host`, unless the settings give another name.
[[nodiscard]] std::unique_ptr<transport>
tls_client_transport(stream_socket socket, const tls& settings, const std::string& host);

using datagram_socket = asio::generic::datagram_protocol::socket;

[[nodiscard]] std::unique_ptr<transport> datagram_transport(datagram_socket connected);

} // namespace act::detail
