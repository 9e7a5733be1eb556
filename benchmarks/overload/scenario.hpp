#pragma once

#include "overload/caller.hpp"

#include <atomic>
#include <cstdint>
#include <functional>
#include <future>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

namespace bench::overload {

/// One server, and those who call it. The first caller is the one that is measured.
class scenario {
public:
    /// Gives its address once it listens, and serves until it is asked to stop.
    using server = std::function<void(std::promise<std::string> address, std::stop_token stop)>;
    /// Connects, and runs the caller.
    using client = std::function<void(const std::string& address, caller& calls)>;

    explicit scenario(std::vector<caller> callers) : callers_{std::move(callers)} {}

    /// All the server's threads share one core, and the clients, a thread each, share another.
    void run(const server& serve, const client& call);

    /// The method, for any thread. It burns 1 ms of CPU until the measured caller has ended, and
    /// none after that, so that a backlog does not make the run longer.
    [[nodiscard]] std::uint64_t burn(std::uint64_t call) const;

    [[nodiscard]] const std::vector<caller>& callers() const { return callers_; }

private:
    std::vector<caller> callers_;
    std::atomic<bool> measuring_ = true;
};

enum class method : std::uint8_t { at_once, ticket, pool, coroutine };

void act_directly(scenario& setup, method form);
void act_over_nats(scenario& setup, method form);
void grpc_with_worker(scenario& setup);
void thread_per_call(scenario& setup);

} // namespace bench::overload
