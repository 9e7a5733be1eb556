#pragma once

#include <act/proactor/detail/replica_health.hpp>
#include <act/rpc/client.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace act::rpc::detail {

/// Calls share it with the pool, so that one which leaves the pool still answers them.
struct replica {
    replica(const initiator& loop, const endpoint& address, const options& chosen);
    replica(const replica&) = delete;
    replica& operator=(const replica&) = delete;

    rpc::client client;
    act::detail::replica_health health;
    std::size_t in_flight = 0;
    /// How many have been made.
    std::uint64_t connections = 0;
    bool is_being_probed = false;
};

using shared_replica = std::shared_ptr<replica>;

/// The replicas of a set: which to ask next, which to eject, and when to take one back.
class replica_pool {
public:
    replica_pool(initiator loop, options chosen);

    /// Those that stay keep their connections and their health.
    void assign(const std::vector<endpoint>& addresses);
    [[nodiscard]] const std::vector<shared_replica>& all() const noexcept { return replicas_; }
    [[nodiscard]] std::size_t ejected() const noexcept;

    /// The less loaded of two, among those that stand best. Null if all are in `avoided`.
    [[nodiscard]] shared_replica choose(std::span<const shared_replica> avoided = {});

    void eject(replica& failed) const;
    void note_answer(replica& from, bool was_late) const;

    /// Pings those that are due or have lost their connection, so that no call has to find out.
    void probe() const;

private:
    initiator loop_;
    options options_;
    std::vector<shared_replica> replicas_;
    /// Kept between choices for its memory.
    std::vector<const shared_replica*> best_;
};

} // namespace act::rpc::detail
