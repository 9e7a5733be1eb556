#pragma once

#include <act/channel/endpoint.hpp>
#include <act/channel/tls.hpp>
#include <act/core/detail/process_epoch.hpp>
#include <act/nats/broker.hpp>
#include <act/proactor/initiator.hpp>

#include <mutex>
#include <vector>

namespace act::nats::detail {

class cluster_connection;

/// What the copies of a broker share, between threads.
struct broker_state {
    struct loop_entry {
        initiator loop;
        std::weak_ptr<cluster_connection> connection;
        /// Empty while it has none.
        std::string server;
    };

    /// With the credentials of the URLs.
    broker_options options;
    std::vector<endpoint> servers;
    act::tls tls;
    act::detail::process_epoch epoch;

    /// For the members below it.
    std::mutex mutex;
    std::vector<loop_entry> loops;
    act::error last_error;
};

/// The server at `HOST[:PORT]`. Throws `std::invalid_argument`.
[[nodiscard]] endpoint server_at(std::string address);

} // namespace act::nats::detail
