#pragma once

#include "calls/scenario.hpp"
#include "harness/socket_pairs.hpp"

#include <asio/any_io_executor.hpp>
#include <asio/generic/stream_protocol.hpp>

#include <cstddef>

namespace bench::calls {

/// A TCP or Unix socket.
using plain_stream = asio::generic::stream_protocol::socket;

template <class Stream>
struct stream_pair {
    Stream client;
    Stream server;
};

/// Deals out the connections that a scenario's hand-written peers need.
class connector {
public:
    explicit connector(const scenario& setup);

    /// Defined for `plain_stream` in sockets.cpp, and for TLS in batched_tls.cpp.
    template <class Stream>
    stream_pair<Stream> connect(const asio::any_io_executor& client,
                                const asio::any_io_executor& server);

private:
    wire wire_;
    socket_pairs tcp_;
    std::size_t dealt_ = 0;
};

template <>
stream_pair<plain_stream> connector::connect(const asio::any_io_executor& client,
                                             const asio::any_io_executor& server);

} // namespace bench::calls
