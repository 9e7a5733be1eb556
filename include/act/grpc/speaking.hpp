#pragma once

#include <act/rpc/options.hpp>
#include <act/rpc/request.hpp>

#include <cstdint>
#include <string>

namespace act::grpc {

struct options {
    /// Compresses the messages that this side sends, except those under 256 bytes. A server does so
    /// only for a client that accepts gzip. Either end always reads gzip.
    bool gzip = false;
    /// Of a server: the calls that one connection may have open. A client's further calls wait.
    std::uint32_t max_streams = 16'384;
    /// Of a client: pings a server that has been silent for a third of `peer_timeout` while calls
    /// are open. gRPC's own servers allow that only if they are set to, and otherwise close the
    /// connection.
    bool keepalive = false;
    /// Of a client. Empty for TLS's server name, or else the address.
    std::string authority = {};
};

/// `chosen`, changed so that a server, a client or a replica set with them speaks gRPC:
///
///     act::rpc::server server{loop, act::grpc::speaking()};
[[nodiscard]] rpc::options speaking(rpc::options chosen = {}, const options& own = {});

/// Loop only, in a method. Sends `initial` at once in the response's headers, where the reply's
/// other metadata goes in its trailers. After the first item, and on another protocol, it goes with
/// that.
void send_initial_metadata(const rpc::request& call, const rpc::metadata& initial);

} // namespace act::grpc
