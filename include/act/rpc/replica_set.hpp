#pragma once

#include <act/proactor/attempt_policies.hpp>
#include <act/rpc/options.hpp>
#include <act/rpc/peer.hpp>

#include <chrono>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <system_error>
#include <vector>

namespace act::rpc {

/// True for `disconnected`, `shut_down`, `overloaded`, `timed_out` and `abandoned`: another replica
/// may do better. It does not say that the method has not run.
[[nodiscard]] bool is_transient(std::error_code error);

/// Bounds the retries and hedges of one set, so that they cannot multiply the load on replicas that
/// are already in trouble.
struct retry_budget {
    /// How many each call earns.
    double ratio = 0.1;
    /// How many can be saved up. A set begins with this many.
    std::size_t reserve = 100;
};

/// Finds the replicas behind a name. It runs on the loop, and must not block.
using resolver = std::function<void(ticket<std::vector<endpoint>>, const endpoint& name)>;

struct replica_options {
    /// For the connection to each replica. `call_timeout` covers all the attempts of a call.
    /// `reconnect` and `wait_for_connection` are ignored.
    options client = {};

    /// For calls that are safe to repeat, and for any call that no replica would take.
    retry_policy retry = {.retry_if = is_transient};
    /// For calls that are safe to repeat. `attempts` is the most in flight at once, so 1 turns
    /// hedging off. With no `delay`, it follows the method's recent latency.
    hedge_policy hedge = {.delay = {}, .retry_if = is_transient};
    retry_budget budget = {};
    /// Methods that are safe to repeat although they are called by a string.
    std::vector<std::string> safe_methods = {};

    /// A call has the name looked up again once the last answer is this old, or a second old while
    /// a replica is ejected.
    timeout refresh = std::chrono::seconds{30};
    /// Takes the place of the system's resolver.
    rpc::resolver resolver = {};
};

struct replica_status {
    endpoint address;
    std::size_t in_flight = 0;
    bool is_ejected = false;
};

namespace detail {
class balancer;
}

/// A client for servers that can each answer any call. It sends a call to the less loaded of two,
/// and ejects those that fail or lag until they recover.
///
/// A call moves to another replica if it is known not to have run. One that is safe to repeat is
/// also retried and hedged. The set has no timer of its own, so `io.run()` returns when it is idle.
/// The constructors throw `std::invalid_argument` for a policy or an endpoint that it cannot use.
class replica_set : public peer {
public:
    /// Starts to connect to each. Calls may be made at once.
    replica_set(const initiator& loop, const std::vector<endpoint>& replicas,
                const replica_options& chosen = {});
    replica_set(const initiator& loop, std::initializer_list<endpoint> replicas,
                const replica_options& chosen = {});

    /// Each address of the host is a replica. TLS verifies the host's name, and not the address.
    replica_set(const initiator& loop, const endpoint& name, const replica_options& chosen = {});

    /// What is left may only be destroyed or assigned to.
    replica_set(replica_set&&) noexcept = default;
    replica_set& operator=(replica_set&& other) noexcept;

    /// Closes as `close()` does.
    ~replica_set();

    /// An interceptor sees a call once, however many attempts that takes.
    using peer::intercept;

    [[nodiscard]] std::vector<replica_status> replicas() const;

private:
    explicit replica_set(std::shared_ptr<detail::balancer> made);

    /// Apart from the base's handle, which a move into a plain `peer` empties.
    std::shared_ptr<detail::balancer> owned_;
};

} // namespace act::rpc
