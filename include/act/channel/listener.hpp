#pragma once

#include <act/asio.hpp>
#include <act/channel/endpoint.hpp>
#include <act/channel/options.hpp>
#include <act/channel/transport.hpp>
#include <act/core/detail/unique_function.hpp>
#include <act/proactor/initiator.hpp>

#include ACT_ASIO_HEADER(generic/stream_protocol.hpp)

#include <memory>

namespace act {

/// A TCP or Unix socket.
using stream_socket = asio::generic::stream_protocol::socket;

/// Accepts connections until it is destroyed or its loop shuts down. When descriptors run out it
/// backs off, then goes on.
class listener {
public:
    /// Throws `act::system_error`, naming the address. A host name is resolved before this returns.
    /// A Unix socket's file is replaced if nothing listens there. At the end it is removed, unless
    /// another file has taken its name.
    listener(const initiator& loop, const endpoint& local,
             detail::unique_function<void(stream_socket)> on_accept);
    listener(const listener&) = delete;
    listener& operator=(const listener&) = delete;
    ~listener();

    /// With the real port, where zero was asked for.
    [[nodiscard]] const endpoint& local() const noexcept;

private:
    class state;
    std::shared_ptr<state> state_;
};

/// The server's end of an accepted socket, with TLS if the options have it.
[[nodiscard]] std::unique_ptr<transport> server_transport(stream_socket accepted,
                                                          const channel_options& options);

} // namespace act
