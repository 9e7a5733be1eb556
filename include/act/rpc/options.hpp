#pragma once

#include <act/channel/options.hpp>

#include <cstddef>
#include <functional>
#include <limits>
#include <memory>

namespace act {
class multiplexer;
}

namespace act::rpc {

struct options;

namespace detail {
class method_table;
class protocol;
struct owned_protocol;

/// Gives a client the protocol for an endpoint, or none to leave it to MessagePack-RPC.
using protocol_opener = std::function<owned_protocol(
    const initiator&, const endpoint&, const std::shared_ptr<method_table>&, const options&)>;

/// A protocol that is yet to be given its connection.
struct unattached_protocol {
    std::shared_ptr<protocol> peer;
    std::shared_ptr<multiplexer> line;
};

/// Gives a server the protocol for a connection from an endpoint.
using protocol_acceptor = std::function<unattached_protocol(
    const initiator&, const endpoint&, const std::shared_ptr<method_table>&, const options&)>;
} // namespace detail

struct options {
    /// Deadlines, sizes, queues, reconnection and TLS.
    channel_options channel = {};

    /// Values in one message, counting each element of each container.
    std::size_t max_items = std::size_t{1} << 22;
    /// Containers inside one another, counting the message's own two.
    std::size_t max_depth = 128;

    /// Of a server. One more is closed at once, with `errc::overloaded` as its reason.
    std::size_t max_connections = 65'536;
    /// Calls that have started and will be answered later, by ticket or by a coroutine. One more is
    /// refused as `errc::overloaded`.
    std::size_t max_concurrent = std::numeric_limits<std::size_t>::max();
    /// Of a server, and shared by its threads: the bytes that it holds for all of its peers. Near
    /// it, the peers that hold the most have to wait.
    std::size_t max_memory = std::size_t{1} << 30;

    /// Whether a client opens with the one ordinary call by which two `act` peers find each other.
    /// Without it, remaining time, cancellation, streams and probes do not travel.
    bool hello = true;

    /// How a client reaches a `SCHEME:NAME` endpoint. That protocol's `dialling()` sets it.
    detail::protocol_opener opener = {};
    /// What a server speaks in place of MessagePack-RPC. `grpc::speaking()` sets both.
    detail::protocol_acceptor acceptor = {};
};

} // namespace act::rpc
