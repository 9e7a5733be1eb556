#include <act/sim/network.hpp>

#include "sim/checks.hpp"
#include "sim/virtual_connection.hpp"

#include <act/asio.hpp>

#include ACT_ASIO_HEADER(error.hpp)

#include <vector>

namespace act::sim {
namespace {

using detail::network_state;
using detail::virtual_connection;

/// Shared pointers, since a fault may remove the last event that keeps a connection alive.
std::vector<std::shared_ptr<virtual_connection>> connections_of(network_state& net)
{
    std::vector<std::shared_ptr<virtual_connection>> all;
    net.connections.for_each(
        [&all](virtual_connection& each) { all.push_back(each.shared_from_this()); });
    return all;
}

void check_is_stream(const endpoint& address)
{
    if (address.over() == endpoint::protocol::udp) {
        throw explain(errc::unsupported, "the simulated network has no UDP");
    }
}

std::unique_ptr<transport> dial(const std::shared_ptr<network_state>& net, const std::string& host,
                                const endpoint& remote)
{
    check_is_stream(remote);
    if (net->is_gone) {
        throw explain(errc::disconnected, "the simulated network has gone");
    }
    return virtual_connection::dial(net, host, remote);
}

} // namespace

network::network(world& in, const network_faults& faults)
    : world_{in.lease()}, state_{std::make_shared<network_state>(in)}
{
    set_faults(faults);
}

// A pending read keeps its own transport alive, so none may be left.
network::~network()
{
    state_->is_gone = true;
    for (const auto& each : connections_of(*state_)) {
        each->crash(each->hosts().first);
        each->crash(each->hosts().second);
    }
}

void network::set_faults(const network_faults& faults)
{
    detail::check_delays(faults.min_delay, faults.max_delay);
    detail::check_chance("split", faults.split);
    detail::check_chance("stall", faults.stall);
    detail::check_finite("max_stall", faults.max_stall);
    detail::check_chance("reset", faults.reset);
    if (faults.buffer == 0) {
        throw std::invalid_argument{"a buffer needs room for at least one byte"};
    }
    state_->faults = faults;
}

listener network::listen(const endpoint& local, accept_hook on_accept)
{
    check_is_stream(local);
    const bool any_port = local.over() == endpoint::protocol::tcp && local.port() == 0;
    endpoint bound = any_port ? endpoint{local.host(), state_->next_port()} : local;
    if (state_->acceptor_at(bound)) {
        throw system_error{asio::error::address_in_use, fmt::format("cannot listen on {}", bound)};
    }
    auto accepting =
        std::make_shared<detail::acceptor>(detail::acceptor{bound.host(), std::move(on_accept)});
    state_->acceptors[bound.to_string()] = accepting;
    return {std::move(bound), std::move(accepting)};
}

void network::tie(const listener& listening, std::weak_ptr<const void> lifetime) noexcept
{
    listening.acceptor_->lifetime = std::move(lifetime);
}

act::connector network::connector(std::string host) const
{
    return
        [net = state_, host = std::move(host)](const initiator& /*loop*/, const endpoint& remote) {
            return dial(net, host, remote);
        };
}

std::unique_ptr<transport> network::connect(const std::string& host, const endpoint& remote)
{
    return dial(state_, host, remote);
}

void network::partition(const std::string& one, const std::string& other)
{
    state_->partitions.insert(network_state::pair_of(one, other));
}

void network::heal(const std::string& one, const std::string& other)
{
    state_->partitions.erase(network_state::pair_of(one, other));
    std::ranges::for_each(connections_of(*state_), &virtual_connection::resume);
}

void network::heal()
{
    state_->partitions.clear();
    std::ranges::for_each(connections_of(*state_), &virtual_connection::resume);
}

void network::reset(const std::string& one, const std::string& other)
{
    const network_state::host_pair hosts = network_state::pair_of(one, other);
    for (const auto& each : connections_of(*state_)) {
        if (each->hosts() == hosts) {
            each->reset();
        }
    }
}

void network::crash(const std::string& host)
{
    std::erase_if(state_->acceptors, [&host](const auto& entry) {
        const std::shared_ptr<detail::acceptor> accepting = entry.second.lock();
        return !accepting || accepting->host == host;
    });
    for (const auto& each : connections_of(*state_)) {
        each->crash(host);
    }
}

const network_statistics& network::stats() const noexcept
{
    return state_->counts;
}

} // namespace act::sim
