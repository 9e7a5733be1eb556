#include <act/sim/network.hpp>

#include "sim/checks.hpp"
#include "sim/wire.hpp"

#include <act/asio.hpp>

#include ACT_ASIO_HEADER(error.hpp)

#include <vector>

namespace act::sim {
namespace {

using detail::fabric;
using detail::wire;

/// Owned, since a fault may take away the last event that kept one.
std::vector<std::shared_ptr<wire>> wires_of(fabric& net)
{
    std::vector<std::shared_ptr<wire>> all;
    net.wires.for_each([&all](wire& each) { all.push_back(each.shared_from_this()); });
    return all;
}

void check_is_stream(const endpoint& address)
{
    if (address.over() == endpoint::protocol::udp) {
        throw explain(errc::unsupported, "the simulated network has no UDP");
    }
}

std::unique_ptr<transport> dial(const std::shared_ptr<fabric>& net, const std::string& host,
                                const endpoint& remote)
{
    check_is_stream(remote);
    if (net->is_gone) {
        throw explain(errc::disconnected, "the simulated network has gone");
    }
    return wire::dial(net, host, remote);
}

} // namespace

network::network(world& in, const network_faults& faults)
    : world_{in.lease()}, fabric_{std::make_shared<fabric>(in)}
{
    set_faults(faults);
}

// A pending read keeps its own transport alive, so none may be left.
network::~network()
{
    fabric_->is_gone = true;
    for (const auto& each : wires_of(*fabric_)) {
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
    fabric_->faults = faults;
}

listener network::listen(const endpoint& local, accept_hook on_accept)
{
    check_is_stream(local);
    const bool any_port = local.over() == endpoint::protocol::tcp && local.port() == 0;
    endpoint bound = any_port ? endpoint{local.host(), fabric_->next_port()} : local;
    if (fabric_->acceptor_at(bound)) {
        throw system_error{asio::error::address_in_use, fmt::format("cannot listen on {}", bound)};
    }
    auto accepting =
        std::make_shared<detail::acceptor>(detail::acceptor{bound.host(), std::move(on_accept)});
    fabric_->acceptors[bound.to_string()] = accepting;
    return {std::move(bound), std::move(accepting)};
}

void network::tie(const listener& listening, std::weak_ptr<const void> lifetime) noexcept
{
    listening.acceptor_->lifetime = std::move(lifetime);
}

act::connector network::connector(std::string host) const
{
    return
        [net = fabric_, host = std::move(host)](const initiator& /*loop*/, const endpoint& remote) {
            return dial(net, host, remote);
        };
}

std::unique_ptr<transport> network::connect(const std::string& host, const endpoint& remote)
{
    return dial(fabric_, host, remote);
}

void network::partition(const std::string& one, const std::string& other)
{
    fabric_->partitions.insert(fabric::pair_of(one, other));
}

void network::heal(const std::string& one, const std::string& other)
{
    fabric_->partitions.erase(fabric::pair_of(one, other));
    std::ranges::for_each(wires_of(*fabric_), &wire::resume);
}

void network::heal()
{
    fabric_->partitions.clear();
    std::ranges::for_each(wires_of(*fabric_), &wire::resume);
}

void network::reset(const std::string& one, const std::string& other)
{
    const fabric::host_pair hosts = fabric::pair_of(one, other);
    for (const auto& each : wires_of(*fabric_)) {
        if (each->hosts() == hosts) {
            each->reset();
        }
    }
}

void network::crash(const std::string& host)
{
    std::erase_if(fabric_->acceptors, [&host](const auto& entry) {
        const std::shared_ptr<detail::acceptor> accepting = entry.second.lock();
        return !accepting || accepting->host == host;
    });
    for (const auto& each : wires_of(*fabric_)) {
        each->crash(host);
    }
}

const network_statistics& network::stats() const noexcept
{
    return fabric_->counts;
}

} // namespace act::sim
