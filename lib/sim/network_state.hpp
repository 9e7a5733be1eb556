#pragma once

#include <act/core/detail/list.hpp>
#include <act/sim/network.hpp>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

namespace act::sim::detail {

class virtual_connection;

struct acceptor {
    std::string host;
    network::accept_hook on_accept;
    /// Of the server that `on_accept` points to, if that is known.
    std::optional<std::weak_ptr<const void>> lifetime = {};
};

/// What a network shares with its connections and connectors, which may outlive it.
struct network_state {
    using host_pair = std::pair<std::string, std::string>;

    explicit network_state(world& in) noexcept
        : time{in.timeline()}, random{in.random()}, world_lease{in.lease()}
    {
    }

    [[nodiscard]] static host_pair pair_of(const std::string& one, const std::string& other)
    {
        return std::minmax(one, other);
    }

    [[nodiscard]] std::shared_ptr<acceptor> acceptor_at(const endpoint& address) const
    {
        const auto found = acceptors.find(address.to_string());
        const auto accepting = found != acceptors.end() ? found->second.lock() : nullptr;
        return accepting && accepting->lifetime && accepting->lifetime->expired() ? nullptr
                                                                                  : accepting;
    }

    /// Cycles through the ephemeral ports.
    [[nodiscard]] std::uint16_t next_port() noexcept
    {
        return static_cast<std::uint16_t>(49'152 + (ports_given++ % 16'384));
    }

    timeline& time;
    random_source& random;
    /// For the network and its open transports to lock. A connector alone touches nothing.
    lease::weak_type world_lease;
    network_faults faults;
    network_statistics counts;
    std::map<std::string, std::weak_ptr<acceptor>> acceptors;
    std::set<host_pair> partitions;
    /// Oldest first.
    act::detail::list<virtual_connection> connections;
    unsigned ports_given = 0;
    bool is_gone = false;
};

} // namespace act::sim::detail
