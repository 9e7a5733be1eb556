#pragma once

#include <act/channel/options.hpp>

#include <chrono>
#include <cstddef>
#include <string>

namespace act::nats {

/// How to prove who this is. A URL may also hold `USER:PASSWORD@` or `TOKEN@`, percent-encoded.
struct credentials {
    std::string user = {};
    std::string password = {};
    std::string token = {};
    /// A `.creds` file, with a user's JWT and seed.
    std::string file = {};
    /// A user's public NKey, and the file with its seed.
    std::string nkey = {};
    std::string seed_file = {};
};

/// Any of these turns TLS on, as a `tls://` URL does. Files are PEM.
struct tls_options {
    /// Unless set, the system's authorities are trusted.
    std::string ca_file = {};
    std::string certificate_file = {};
    std::string key_file = {};
    /// The name that each server must prove. Unless set, the host by which it is dialled.
    std::string host = {};
};

struct broker_options {
    nats::credentials credentials = {};
    tls_options tls = {};
    /// Shown in the server's monitoring.
    std::string name = {};
    /// Replies come to subjects under this one.
    std::string inbox_prefix = "_INBOX";

    /// For each server that is tried.
    timeout connect_timeout = std::chrono::seconds{2};
    /// A server that is silent for this long, though it was pinged, is left.
    timeout peer_timeout = std::chrono::seconds{5};
    /// The pause after no server could be reached doubles from the first to the last, less up to
    /// half.
    timeout first_backoff = std::chrono::milliseconds{50};
    timeout last_backoff = std::chrono::seconds{1};

    /// Bytes that may wait for their handlers, for each service and subscription. Messages
    /// beyond this are dropped: a call as `errc::overloaded`, and a topic's as a gap.
    std::size_t max_unread = std::size_t{256} << 20;

    /// Makes the connections by other means than sockets, as `sim::network::connector` does.
    act::connector connector = {};
};

struct service_options {
    /// Replicas in one queue group share the calls. NATS's own services use this name.
    std::string queue = "q";
    /// How far this machine's wall clock may be ahead of a caller's. A request that was held up on
    /// its way is not run once that clock is this far past its deadline. `timeout::never()` leaves
    /// the wall clock out.
    timeout max_clock_skew = std::chrono::milliseconds{100};
};

} // namespace act::nats
