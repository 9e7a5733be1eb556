#pragma once

#include "rpc/replicas/recent_latency.hpp"
#include "rpc/replicas/replica_pool.hpp"

#include <act/rpc/replica_set.hpp>

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace act::rpc::detail {

class balanced_call;

/// Throws `std::invalid_argument`. Behind a broker, nothing would tell which replica had a call.
void check_replica_address(const endpoint& address);

/// The protocol of a `replica_set`: it holds what the calls share, and follows the name.
class balancer final : public protocol, public std::enable_shared_from_this<balancer> {
public:
    using call_list = std::list<std::shared_ptr<balanced_call>>;

    /// With a resolver in `chosen`, `remote` is the name to give it.
    balancer(const initiator& loop, const endpoint& remote, replica_options chosen);

    [[nodiscard]] const replica_options& settings() const noexcept { return options_; }
    [[nodiscard]] replica_pool& pool() noexcept { return pool_; }

    /// Starts the probes and the lookup that are due. Calls drive it, so an idle set needs no
    /// timer.
    void refresh();
    /// False if the budget has no retry or hedge left.
    [[nodiscard]] bool spend_retry() noexcept;
    void forget(call_list::iterator ended) noexcept { calls_.erase(ended); }

    [[nodiscard]] std::shared_ptr<protocol> share() override { return shared_from_this(); }
    [[nodiscard]] status state() const noexcept override;
    [[nodiscard]] act::error close_reason() const noexcept override;

    void call(any_ticket&& caller, const outgoing_request& request) override;
    [[nodiscard]] act::error notify(const outgoing_request& request) override;

    void drain() override { close(errc::shut_down); }
    void close(const act::error& reason) override;

private:
    [[nodiscard]] recent_latency& latency_of(std::string_view method);
    void look_up();
    void on_addresses(const event<std::vector<endpoint>>& found);

    replica_options options_;
    replica_pool pool_;
    call_list calls_;
    std::map<std::string, recent_latency, std::less<>> latencies_;
    double retries_left_;
    /// Null unless one is under way.
    token lookup_;
    time_point looked_up_at_;
    act::error lookup_error_;
    act::error resolver_threw_;
    act::error closed_by_;
};

} // namespace act::rpc::detail
