#include "rpc/replicas/replica_pool.hpp"

#include "rpc/msgpack_rpc/wire.hpp"

#include <act/core/parent_scope.hpp>
#include <act/rpc/replica_set.hpp>

#include <algorithm>
#include <tuple>
#include <utility>

namespace act::rpc::detail {
namespace {

constexpr timeout replica_probe_timeout = std::chrono::seconds{1};

bool stands_better(const replica& one, const replica& other) noexcept
{
    return one.health.goes_before(other.health) ||
           (!other.health.goes_before(one.health) && one.client.is_connected() &&
            !other.client.is_connected());
}

} // namespace

replica::replica(const initiator& loop, const endpoint& address, const options& chosen)
    : client{loop, address, chosen}
{
    client.on_open([this](const peer& /*opened*/) { ++connections; });
}

replica_pool::replica_pool(initiator loop, options chosen)
    : loop_{std::move(loop)}, options_{std::move(chosen)}
{
    options_.channel.reconnect = true;
    options_.channel.wait_for_connection = false; // Another replica can take the call.
}

void replica_pool::assign(const std::vector<endpoint>& addresses)
{
    const auto address_of = [](const shared_replica& each) -> const endpoint& {
        return each->client.remote();
    };
    std::vector<shared_replica> next;
    for (const endpoint& address : addresses) {
        if (std::ranges::find(next, address, address_of) == next.end()) {
            const auto known = std::ranges::find(replicas_, address, address_of);
            next.push_back(known != replicas_.end()
                               ? *known
                               : std::make_shared<replica>(loop_, address, options_));
        }
    }
    replicas_.swap(next);
}

std::size_t replica_pool::ejected() const noexcept
{
    return static_cast<std::size_t>(std::ranges::count_if(
        replicas_, [](const shared_replica& each) { return each->health.is_ejected(); }));
}

shared_replica replica_pool::choose(std::span<const shared_replica> avoided)
{
    best_.clear();
    for (const shared_replica& each : replicas_) {
        if (std::ranges::find(avoided, each) != avoided.end() ||
            (!best_.empty() && stands_better(**best_.front(), *each))) {
            continue;
        }
        if (!best_.empty() && stands_better(*each, **best_.front())) {
            best_.clear();
        }
        best_.push_back(&each);
    }
    const std::size_t count = best_.size();
    if (count < 2) {
        return count == 0 ? nullptr : *best_.front();
    }
    const std::uint64_t bits = loop_.random_bits();
    const std::size_t first = bits % count;
    const shared_replica& one = *best_[first];
    const shared_replica& other = *best_[(first + 1 + ((bits >> 32) % (count - 1))) % count];
    return other->in_flight < one->in_flight ? other : one;
}

void replica_pool::eject(replica& failed) const
{
    failed.health.eject(loop_.now(), loop_.random_bits());
}

// When all are slow the cause lies elsewhere, and fewer replicas would only be slower.
void replica_pool::note_answer(replica& from, bool was_late) const
{
    from.health.note_answer(was_late);
    if (from.health.lags() && !from.health.is_ejected() && 2 * ejected() < replicas_.size() &&
        std::ranges::any_of(replicas_,
                            [](const shared_replica& each) { return each->health.is_prompt(); })) {
        eject(from);
    }
}

void replica_pool::probe() const
{
    const time_point now = loop_.now();
    for (const shared_replica& each : replicas_) {
        const bool is_wanted = each->health.is_ejected()
                                   ? each->health.is_due(now)
                                   : !each->client.is_connected() && each->client.close_reason();
        if (!is_wanted || each->is_being_probed) {
            continue;
        }
        auto on_end = [loop = loop_, weak = std::weak_ptr{each}](const event<value>& done) {
            if (const shared_replica probed = weak.lock()) {
                probed->is_being_probed = false;
                // A plain peer's "no such method" shows as well as an answer that it is there.
                is_transient(done.error) ? probed->health.eject(loop.now(), loop.random_bits())
                                         : probed->health.readmit();
            }
        };
        const parent_scope no_parent{loop_, {}};
        each->client.forward_call(
            loop_.start<value>(std::move(on_end), {.timeout = replica_probe_timeout}), wire::ping,
            std::tuple{});
        each->is_being_probed = true;
    }
}

} // namespace act::rpc::detail
