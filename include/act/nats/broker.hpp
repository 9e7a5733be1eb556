#pragma once

#include <act/channel/endpoint.hpp>
#include <act/core/error.hpp>
#include <act/nats/options.hpp>
#include <act/rpc/options.hpp>

#include <memory>
#include <string>
#include <string_view>

namespace act::nats {

namespace detail {
class cluster_connection;
struct broker_state;

inline constexpr const char* scheme = "nats";
inline const bool is_scheme_added = endpoint::add_scheme(scheme);
} // namespace detail

/// The way to a NATS server or cluster. It is a copyable handle that any thread may use.
///
/// Each loop gets one connection, which that loop's clients, services and topics share. The loop
/// makes it for the first of them, runs it, makes it again after a loss, and closes it after the
/// last. In the child of a `fork` calls fail, and new users of the broker throw.
class broker {
public:
    /// `urls` is like `nats://a:4222,nats://b:4222`. The rest of a cluster is learnt from them.
    /// Throws `std::invalid_argument` for a bad URL or option, or a TLS file that cannot be used.
    explicit broker(std::string_view urls, const broker_options& chosen = {});

    /// `chosen`, with what an `rpc::client` needs to reach `nats:SUBJECT` too.
    [[nodiscard]] rpc::options dialling(rpc::options chosen = {}) const;

    /// The server that one of its loops uses, without credentials; empty while none has one.
    [[nodiscard]] std::string server() const;
    [[nodiscard]] bool is_connected() const { return !server().empty(); }

    /// The latest loss of a server, failure to connect, or complaint from a server.
    [[nodiscard]] act::error last_error() const;

private:
    friend class detail::cluster_connection;

    std::shared_ptr<detail::broker_state> state_;
};

} // namespace act::nats
