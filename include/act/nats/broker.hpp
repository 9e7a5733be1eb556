#pragma once

#include <act/core/error.hpp>
#include <act/nats/options.hpp>
#include <act/rpc/options.hpp>

#include <memory>
#include <string>
#include <string_view>
#include <system_error>

namespace act::nats {

namespace detail {
class port;
class pump;
} // namespace detail

/// One connection to a NATS server or cluster, and the thread that runs it. It connects in the
/// background, and again after each loss. It never keeps `io.run()` going.
///
/// It is a copyable handle that any thread may use. Clients, services and topics of any loops may
/// share it, and each keeps a copy. Destroying the last waits for the thread, but for no more than
/// a quarter of a second, and only that long if a server has stalled in a handshake or in TLS.
///
/// In the child of a `fork` it has no connection: calls fail, and new users of it throw.
class broker {
public:
    /// `urls` is like `nats://a:4222,nats://b:4222`. The rest of a cluster is learnt from them.
    /// Throws `std::invalid_argument` for a bad URL or option, or a TLS file that cannot be used.
    explicit broker(std::string_view urls, const broker_options& chosen = {});

    /// `chosen`, with a connector by which an `rpc::client` reaches `nats:SUBJECT` too.
    [[nodiscard]] rpc::options dialling(rpc::options chosen = {}) const;

    /// The server in use, without credentials; empty while there is none.
    [[nodiscard]] std::string server() const;
    [[nodiscard]] bool is_connected() const { return !server().empty(); }

    /// The latest loss of a server, failure to connect, or complaint from a server.
    [[nodiscard]] act::error last_error() const;

private:
    friend class detail::port;

    std::shared_ptr<detail::pump> pump_;
};

} // namespace act::nats
