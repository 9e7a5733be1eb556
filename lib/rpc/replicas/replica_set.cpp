#include "rpc/replicas/balancer.hpp"
#include "rpc/replicas/system_resolver.hpp"

#include <act/rpc/replica_set.hpp>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace act::rpc {
namespace {

void check_replica_policies(const replica_options& chosen)
{
    const retry_policy& retry = chosen.retry;
    const bool is_valid = retry.attempts != 0 && retry.growth >= 1 && retry.jitter >= 0 &&
                          retry.jitter <= 1 && retry.retry_if != nullptr &&
                          chosen.hedge.attempts != 0 && chosen.hedge.retry_if != nullptr &&
                          chosen.budget.ratio >= 0;
    if (!is_valid) {
        throw std::invalid_argument{
            "a policy needs an attempt, a growth of 1 or more, a jitter "
            "from 0 to 1 and a retry_if, and a budget a ratio of 0 or more"};
    }
}

/// The same settings, for dialling an address that stands for `host`.
tls expecting_name(const tls& given, const std::string& host)
{
    if (!given || !given.server_name().empty()) {
        return given;
    }
    const tls named{{std::make_shared<tls>(given), &given.context()}, host};
    return given.awaits_first_line() ? named.after_first_line() : named;
}

std::shared_ptr<detail::balancer>
balance_list(const initiator& loop, const std::vector<endpoint>& replicas, replica_options chosen)
{
    check_replica_policies(chosen);
    if (replicas.empty()) {
        throw std::invalid_argument{"a replica set needs at least one replica"};
    }
    std::ranges::for_each(replicas, detail::check_replica_address);
    chosen.resolver = {};
    auto made = std::make_shared<detail::balancer>(loop, replicas.front(), std::move(chosen));
    made->pool().assign(replicas);
    return made;
}

std::shared_ptr<detail::balancer> balance_name(const initiator& loop, const endpoint& name,
                                               replica_options chosen)
{
    check_replica_policies(chosen);
    detail::check_replica_address(name);
    chosen.client.channel.tls = expecting_name(chosen.client.channel.tls, name.host());
    if (!chosen.resolver) {
        chosen.resolver = detail::system_resolver(loop);
    }
    auto made = std::make_shared<detail::balancer>(loop, name, std::move(chosen));
    made->refresh();
    return made;
}

} // namespace

bool is_transient(std::error_code error)
{
    return error == errc::disconnected || error == errc::shut_down || error == errc::overloaded ||
           error == errc::timed_out || error == errc::abandoned || error == errc::dependency_down;
}

replica_set::replica_set(std::shared_ptr<detail::balancer> made)
    : peer{made}, owned_{std::move(made)}
{
}

replica_set::replica_set(const initiator& loop, const std::vector<endpoint>& replicas,
                         const replica_options& chosen)
    : replica_set{balance_list(loop, replicas, chosen)}
{
}

replica_set::replica_set(const initiator& loop, std::initializer_list<endpoint> replicas,
                         const replica_options& chosen)
    : replica_set{balance_list(loop, replicas, chosen)}
{
}

replica_set::replica_set(const initiator& loop, const endpoint& name, const replica_options& chosen)
    : replica_set{balance_name(loop, name, chosen)}
{
}

replica_set& replica_set::operator=(replica_set&& other) noexcept
{
    replica_set replaced{std::move(other)};
    std::swap<peer>(*this, replaced);
    std::swap(owned_, replaced.owned_);
    return *this;
}

replica_set::~replica_set()
{
    if (owned_) {
        end_interceptors(*owned_);
        owned_->close(errc::disconnected);
    }
}

std::vector<replica_status> replica_set::replicas() const
{
    if (!owned_) {
        detail::refuse_moved_client();
    }
    std::vector<replica_status> all;
    all.reserve(owned_->pool().all().size());
    for (const detail::shared_replica& each : owned_->pool().all()) {
        all.push_back({each->client.remote(), each->in_flight, each->health.is_ejected()});
    }
    return all;
}

} // namespace act::rpc
