#include "rpc/replicas/balancer.hpp"

#include "rpc/replicas/balanced_call.hpp"

#include <act/core/parent_scope.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace act::rpc::detail {
namespace {

/// Further methods share one record, since a gateway's callers can make up names.
constexpr std::size_t max_timed_methods = 256;
constexpr auto refresh_after_ejection = std::chrono::seconds{1};

} // namespace

void check_replica_address(const endpoint& address)
{
    if (address.over() == endpoint::protocol::udp || address.over() == endpoint::protocol::named) {
        throw std::invalid_argument{
            fmt::format("a replica needs a TCP or Unix socket, and {} is neither", address)};
    }
}

balancer::balancer(const initiator& loop, const endpoint& remote, replica_options chosen)
    : protocol{loop, remote},
      options_{std::move(chosen)},
      pool_{loop, options_.client},
      retries_left_{static_cast<double>(options_.budget.reserve)}
{
}

protocol::status balancer::state() const noexcept
{
    status sum{.is_connected = false,
               .peer_is_act = false,
               .is_brokered = false,
               .strays = 0,
               .call_timeout = options_.client.channel.call_timeout};
    for (const shared_replica& each : pool_.all()) {
        if (each->client.is_connected()) {
            sum.peer_is_act = each->client.is_act() && (sum.peer_is_act || !sum.is_connected);
            sum.is_connected = true;
        }
        sum.strays += each->client.strays();
    }
    return sum;
}

act::error balancer::close_reason() const noexcept
{
    act::error reason = closed_by_ ? closed_by_ : lookup_error_;
    for (const shared_replica& each : pool_.all()) {
        if (!reason) {
            reason = each->client.close_reason();
        }
    }
    return reason;
}

void balancer::close(const act::error& reason)
{
    const auto keep = shared_from_this();
    if (closed_by_) {
        return;
    }
    closed_by_ = reason;
    loop().cancel(lookup_);
    while (!calls_.empty()) {
        calls_.front()->fail(errc::disconnected);
    }
    for (const shared_replica& each : pool_.all()) {
        each->client.close();
    }
    pool_.assign({});
}

// Calls

void balancer::call(any_ticket&& caller, const outgoing_request& request)
{
    if (caller.stopped()) {
        return;
    }
    // The items that a caller has streamed are not kept, so they cannot be sent again.
    const std::vector<std::string>& safe = options_.safe_methods;
    const bool is_safe =
        request.items == nullptr &&
        (request.is_safe_to_repeat || std::ranges::find(safe, request.method) != safe.end());
    const auto self = shared_from_this();
    std::shared_ptr<balanced_call> made;
    try {
        refresh();
        made = std::make_shared<balanced_call>(self, request, latency_of(request.method), is_safe);
        if (closed_by_) {
            std::move(caller).fail(errc::disconnected);
            return;
        }
        calls_.push_back(made);
    } catch (...) {
        // NOLINTNEXTLINE(bugprone-use-after-move): what threw came before the move.
        std::move(caller).fail(to_error(std::current_exception()));
        return;
    }
    retries_left_ = std::min(retries_left_ + options_.budget.ratio,
                             static_cast<double>(options_.budget.reserve));
    caller.default_timeout(options_.client.channel.call_timeout);
    made->begin(std::move(caller), std::prev(calls_.end()));
}

act::error balancer::notify(const outgoing_request& request)
{
    const auto keep = shared_from_this();
    try {
        byte_buffer packed;
        request.arguments.write(packed);
        refresh();
        const shared_replica chosen = pool_.choose();
        const value_view params = value_view::trust(packed.view());
        return chosen
                   ? chosen->client.get_protocol()->notify({.method = request.method,
                                                            .arguments = payload::arguments(params),
                                                            .metadata = request.metadata})
                   : errc::disconnected;
    } catch (...) {
        return to_error(std::current_exception());
    }
}

bool balancer::spend_retry() noexcept
{
    const bool has_one = retries_left_ >= 1;
    retries_left_ -= has_one ? 1 : 0;
    return has_one;
}

recent_latency& balancer::latency_of(std::string_view method)
{
    const auto known = latencies_.find(method);
    return known != latencies_.end()
               ? known->second
               : latencies_[latencies_.size() < max_timed_methods ? std::string{method} : ""];
}

// The name

void balancer::refresh()
{
    pool_.probe();
    if (options_.resolver && !lookup_ && !closed_by_) {
        const time_point now = loop().now();
        if (pool_.all().empty() || now >= options_.refresh.after(looked_up_at_) ||
            (pool_.ejected() != 0 && now >= looked_up_at_ + refresh_after_ejection)) {
            look_up();
        }
    }
}

void balancer::look_up()
{
    const parent_scope no_parent{loop(), {}};
    auto work = loop().start<std::vector<endpoint>>(
        [weak = weak_from_this()](const event<std::vector<endpoint>>& found) {
            if (const auto self = weak.lock(); self && !self->closed_by_) {
                self->on_addresses(found);
            }
        },
        {.timeout = options_.client.channel.connect_timeout, .label = "find replicas"});
    lookup_ = work.token();
    try {
        if (!work.stopped()) {
            options_.resolver(std::move(work), remote());
        }
    } catch (...) {
        resolver_threw_ = to_error(std::current_exception());
    }
}

// After a failure the old addresses stay, as the replicas are likelier to be there than not.
void balancer::on_addresses(const event<std::vector<endpoint>>& found)
{
    lookup_ = {};
    looked_up_at_ = loop().now();
    const bool calls_wait = pool_.all().empty();
    try {
        // A resolver that throws has dropped its ticket, which says less than the exception.
        if (const act::error thrown = std::exchange(resolver_threw_, {}); found.error) {
            throw system_error{thrown ? thrown : found.error};
        }
        if (found.value.empty()) {
            throw explain(errc::failed, "it has none");
        }
        std::ranges::for_each(found.value, check_replica_address);
        pool_.assign(found.value);
        lookup_error_ = {};
    } catch (...) {
        lookup_error_ =
            explain(errc::disconnected, fmt::format("cannot find the replicas of {}: {}", remote(),
                                                    to_error(std::current_exception()).message()));
    }
    if (calls_wait) {
        for (const auto& each : call_list{calls_}) {
            lookup_error_ ? each->fail(lookup_error_) : each->send_next();
        }
    }
}

} // namespace act::rpc::detail
