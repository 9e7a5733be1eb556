// A server whose methods cost virtual time in each way that a method can, and load to offer it.
#pragma once

#include "sim_fixture.hpp"

#include <act/services/timer_service.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

namespace act::test {

inline constexpr errc success{};

/// Each method takes a number, which it notes when it starts, and returns.
struct overload_fixture : sim_fixture {
    explicit overload_fixture(const rpc::options& chosen = {}, clock::duration each = 1ms)
        : sim_fixture{1, {.max_delay = 50us, .buffer = 4 << 20}}, cost{each}, server{loop, chosen}
    {
        server.bind("cheap", [](int number) { return number; });
        server.bind("at once", [this](int number) { return compute(note(number)); });
        server.bind("ticket", [this](ticket<int> done, int number) {
            std::move(done).complete(compute(note(number)));
        });
        // One worker elsewhere, first in first out, which does not look for cancels.
        server.bind("worker", [this](ticket<int> done, int number) {
            worker_free = std::max(worker_free, world.now()) + cost;
            answer_after(worker_free - world.now(), std::move(done), note(number));
        });
        server.bind("later on the loop", [this](ticket<int> done, int number) {
            timers.async_wait(wait_before_computing,
                              loop.by_index([this, done = std::move(done), number = note(number)](
                                                const event<void>& /*due*/) mutable {
                                  const int result = done.stopped() ? 0 : compute(number);
                                  std::move(done).complete(int{result});
                              }));
        });
        server.bind("coroutine", [this](int number) -> asio::awaitable<int> {
            note(number);
            co_await asio::post(world.io(), asio::use_awaitable);
            co_return compute(number);
        });
        server.bind("sleep", [this](ticket<int> done, int milliseconds) {
            answer_after(milliseconds * 1ms, std::move(done), milliseconds);
        });
    }

    overload_fixture(const overload_fixture&) = delete;
    overload_fixture& operator=(const overload_fixture&) = delete;
    ~overload_fixture() { world.run(); }

    int note(int number)
    {
        started.insert(number);
        return number;
    }

    int compute(int number)
    {
        world.spend(cost);
        return number;
    }

    void answer_after(clock::duration delay, ticket<int> done, int result)
    {
        world.after(delay, [done = std::move(done), result]() mutable {
            std::move(done).complete(int{result});
        });
    }

    /// A client that has made its first call.
    rpc::client connect(rpc::options chosen = {})
    {
        chosen.channel.connector = net.connector("front");
        rpc::client made{loop, "back:7000", chosen};
        REQUIRE_FALSE(time_call(made, "cheap").second);
        return made;
    }

    std::vector<rpc::client> connect_all(int count)
    {
        std::vector<rpc::client> clients;
        clients.reserve(static_cast<std::size_t>(count));
        for (int made = 0; made < count; ++made) {
            clients.push_back(connect());
        }
        return clients;
    }

    std::pair<clock::duration, act::error> time_call(const rpc::client& client, const char* method)
    {
        const time_point start = world.now();
        recorder<int> seen;
        client.async_call<int>(method, std::tuple{-1}, loop.by_index(seen));
        REQUIRE(world.run_until([&] { return seen.size() != 0; }));
        return {world.now() - start, seen.only().error};
    }

    void call(const rpc::client& client, const std::string& method, int number, timeout time)
    {
        client.async_call<int>(
            method, std::tuple{number},
            loop.by_index(
                [this, number](const event<int>& done) {
                    outcomes[done.error ? kind_of(done.error) : errc{}].push_back(number);
                },
                {.timeout = time}));
    }

    /// Offers `load` times the capacity for `length`, from the clients in turn.
    void offer(const std::vector<rpc::client>& clients, const std::string& method, double load,
               clock::duration length, timeout time)
    {
        const auto gap = std::chrono::duration_cast<clock::duration>(cost / load);
        for (int number = 0; number * gap < length; ++number) {
            world.after(number * gap, [=, this, &clients] {
                call(clients[static_cast<std::size_t>(number) % clients.size()], method, number,
                     time);
            });
        }
        world.run();
    }

    [[nodiscard]] std::size_t count(errc kind) { return outcomes[kind].size(); }

    clock::duration cost;
    clock::duration wait_before_computing = 1ms;
    time_point worker_free;
    std::set<int> started;
    /// The calls' numbers, with success under zero.
    std::map<errc, std::vector<int>> outcomes;
    timer_service timers{loop};
    rpc::server server;
    sim::listener listening = net.listen("back:7000", server);
};

} // namespace act::test
