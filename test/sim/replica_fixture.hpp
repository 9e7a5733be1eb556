// Three replicas that can fail in each way, and a steady load to offer them.
#pragma once

#include "sim_fixture.hpp"

#include <act/rpc/replica_set.hpp>
#include <act/services/timer_service.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace act::test {

/// "get" is safe to repeat and "put" is not. Each takes a number and returns it.
struct replica_fixture : sim_fixture {
    struct host {
        std::string name;
        clock::duration cost = 5ms;
        /// How its methods end, after they have run.
        act::error failure = {};
        int served = 0;
        std::optional<rpc::server> server = {};
        std::optional<sim::listener> listener = {};
    };

    explicit replica_fixture(std::uint64_t seed = 1) : sim_fixture{seed}
    {
        for (host& each : hosts) {
            start(each);
        }
    }

    replica_fixture(const replica_fixture&) = delete;
    replica_fixture& operator=(const replica_fixture&) = delete;
    ~replica_fixture() = default;

    void start(host& on, const rpc::options& limits = {})
    {
        on.listener.reset();
        on.server.emplace(loop, limits);
        const auto work = [this, &on](ticket<int> done, int number) {
            ++on.served;
            ++runs[number];
            const double spread = 0.8 + (static_cast<double>(loop.random_bits() % 400) / 1000);
            timers.async_wait(on.cost * spread,
                              loop.by_index([failure = on.failure, done = std::move(done),
                                             number](const event<void>& /*due*/) mutable {
                                  std::move(done).fail(failure, number);
                              }));
        };
        on.server->bind("get", work);
        on.server->bind("put", work);
        on.listener = net.listen({on.name, 1}, *on.server);
    }

    void kill(host& on)
    {
        net.crash(on.name);
        on.server.reset();
    }

    /// Drains the server, and starts another a moment later.
    void restart(host& on)
    {
        on.listener.reset();
        on.server->async_drain(loop.by_index([this, &on](const event<void>& /*drained*/) {
            world.after(200ms, [this, &on] { start(on); });
        }));
    }

    void open() { set.emplace(loop, std::vector<endpoint>{"a:1", "b:1", "c:1"}, chosen); }

    recorder<int> begin(std::string_view method, const options& with = {})
    {
        recorder<int> seen;
        last = set->async_call<int>(method, std::tuple{++calls}, loop.by_index(seen, with));
        return seen;
    }

    event<int> call(std::string_view method, const options& with = {})
    {
        const recorder<int> seen = begin(method, with);
        REQUIRE(world.run_until([&] { return seen.size() != 0; }));
        return seen.only();
    }

    struct outcome {
        int failed = 0;
        clock::duration p99{};
    };

    /// Starts a call in each `period`, whatever becomes of the others.
    outcome offer(std::string_view method, std::size_t count, clock::duration period = 1ms)
    {
        outcome sum;
        std::vector<clock::duration> took;
        for (std::size_t index = 0; index < count; ++index) {
            ++calls;
            set->async_call<int>(
                method, std::tuple{calls},
                loop.by_index([&, number = calls, started = world.now()](const event<int>& done) {
                    sum.failed += done.error || done.value != number ? 1 : 0;
                    took.push_back(world.now() - started);
                }));
            world.run_for(period);
        }
        REQUIRE(world.run_until([&] { return took.size() == count; }));
        std::ranges::sort(took);
        sum.p99 = took[count * 99 / 100];
        return sum;
    }

    [[nodiscard]] int served() const { return hosts[0].served + hosts[1].served + hosts[2].served; }
    [[nodiscard]] bool each_ran_once() const
    {
        return std::ranges::all_of(runs, [](const auto& each) { return each.second == 1; });
    }
    [[nodiscard]] auto ejected() const
    {
        return std::ranges::count(set->replicas(), true, &rpc::replica_status::is_ejected);
    }

    timer_service timers{loop};
    std::map<int, int> runs;
    std::array<host, 3> hosts{host{"a"}, host{"b"}, host{"c"}};
    rpc::replica_options chosen{.client = from("front"), .safe_methods = {"get"}};
    std::optional<rpc::replica_set> set;
    int calls = 0;
    token last;
};

} // namespace act::test
