#pragma once

#include "calls/scenario.hpp"

#include <asio/any_io_executor.hpp>
#include <asio/generic/stream_protocol.hpp>
#include <asio/ip/tcp.hpp>

#include <optional>

namespace bench::calls {

/// A TCP or Unix socket.
using plain_stream = asio::generic::stream_protocol::socket;

template <class Stream>
struct stream_pair {
    Stream client;
    Stream server;
};

/// Makes the connections of the hand-written peers, on loopback, with Nagle's algorithm off.
class connector {
public:
    explicit connector(const scenario& setup) : wire_{setup.wire} {}

    /// Defined for `plain_stream` in sockets.cpp, and for TLS in batched_tls.cpp.
    template <class Stream>
    stream_pair<Stream> connect(const asio::any_io_executor& client,
                                const asio::any_io_executor& server);

private:
    wire wire_;
    std::optional<asio::ip::tcp::acceptor> acceptor_;
};

template <>
stream_pair<plain_stream> connector::connect(const asio::any_io_executor& client,
                                             const asio::any_io_executor& server);

} // namespace bench::calls
