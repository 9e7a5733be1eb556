#pragma once

#include <act/channel/tls.hpp>
#include <act/core/timeout.hpp>

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>

namespace act {

class endpoint;
class initiator;
class transport;

/// Makes a connection by other means than the system's sockets, or returns null to leave the
/// endpoint to them. It runs on the loop and must not block: the transport's handshake can wait.
/// What it throws is the reason why the attempt failed.
using connector = std::function<std::unique_ptr<transport>(const initiator&, const endpoint&)>;

/// The bounds and timing of one connection.
struct channel_options {
    /// For a call with no timeout or parent deadline of its own. It covers every stage of the call.
    timeout call_timeout = std::chrono::seconds{30};

    /// A larger message is refused: going out, as `errc::too_large`; coming in, by closing.
    std::size_t max_message = std::size_t{16} << 20;
    /// Calls in flight in each direction. One more ends as `errc::overloaded`.
    std::size_t max_calls = std::size_t{1} << 20;
    /// Bytes not yet written. Beyond this a call, or its reply, becomes `errc::overloaded`.
    std::size_t max_queued = std::size_t{256} << 20;
    /// A peer that leaves this many bytes of replies unread is not read until it catches up.
    std::size_t max_unread_replies = std::size_t{8} << 20;

    /// To resolve and connect, and again for the TLS handshake.
    timeout connect_timeout = std::chrono::seconds{10};
    /// A peer that stalls for this long in the middle of a message is dropped.
    timeout stall_timeout = std::chrono::seconds{30};
    /// A peer that takes no bytes, or answers no probe, for this long is dropped as dead.
    timeout peer_timeout = std::chrono::seconds{60};
    /// After `close()`, how long to wait for a peer that does not take what is left to send.
    timeout close_timeout = std::chrono::seconds{5};

    /// After a loss, the next call connects again. Calls that were in flight are never sent again.
    bool reconnect = true;
    /// Connects again without waiting for a call, and so keeps `io.run()` going until `close()`.
    bool stay_connected = false;
    /// The pause after a failed attempt doubles from the first to the last, and jitter cuts it by
    /// up to half.
    timeout first_backoff = std::chrono::milliseconds{50};
    timeout last_backoff = std::chrono::seconds{5};

    /// After each read, the loop polls for this long before it sleeps, provided that reads are at
    /// most twice this far apart. Zero turns that off; milliseconds trade a core for latency.
    timeout spin = std::chrono::microseconds{75};

    act::tls tls = {};
    /// Asked first for each connection that this side makes. `tls` does not apply to its
    /// transports.
    act::connector connector = {};

    /// Calls stay queued through failed attempts to connect, until their deadlines. Otherwise they
    /// end with the attempt, and a call to a peer that is known to be down fails at once.
    bool wait_for_connection = false;

    /// The name of the protocol, for TLS's ALPN. Empty to take no part in that.
    std::string alpn = {};
};

} // namespace act
