// A method's own first-in-first-out queue is kept short, and other methods are left alone.

#include "overload_fixture.hpp"

#include <deque>
#include <functional>
#include <optional>
#include <utility>

namespace act::test {
namespace {

/// The longest that `polite` waits for "worker", until `calls` others have succeeded.
clock::duration longest_wait(overload_fixture& test, const rpc::client& polite, std::size_t calls)
{
    clock::duration longest{};
    while (test.count(success) != calls && test.world.elapsed() < 10s) {
        const auto [waited, error] = test.time_call(polite, "worker");
        REQUIRE_FALSE(error);
        longest = std::max(longest, waited);
    }
    CHECK(test.count(success) == calls);
    return longest;
}

void flood_with(overload_fixture& test, const rpc::client& client, const char* method, int calls)
{
    for (int number = 0; number < calls; ++number) {
        test.call(client, method, number, 30s);
    }
}

} // namespace

TEST_CASE("a polite client does not wait behind a flood in a method's own queue")
{
    const int earlier_calls = GENERATE(0, 3);
    const int floods = GENERATE(1, 4);
    CAPTURE(earlier_calls, floods);
    overload_fixture test;
    const rpc::client polite = test.connect();
    const std::vector<rpc::client> clients = test.connect_all(floods);
    for (int count = 0; count < earlier_calls; ++count) {
        CHECK_FALSE(test.time_call(polite, "worker").second);
    }
    const time_point start = test.world.now();
    for (const rpc::client& each : clients) {
        flood_with(test, each, "worker", 600 / floods);
    }
    CHECK(longest_wait(test, polite, 600) < 20ms);
    CHECK(test.world.now() - start < 900ms);
}

TEST_CASE("a peer that has used the loop's time still gets its turn at a method's queue")
{
    overload_fixture test;
    const std::vector<rpc::client> clients = test.connect_all(2);
    flood_with(test, clients[0], "worker", 300);
    test.world.run_for(30ms);
    CHECK_FALSE(test.time_call(clients[1], "at once").second);
    CHECK(longest_wait(test, clients[1], 300) < 20ms);
}

TEST_CASE("a worker is kept busy when peers that wait for it leave, or cancel")
{
    overload_fixture test;
    std::optional<rpc::client> leaves = test.connect();
    const std::vector<rpc::client> clients = test.connect_all(2);
    group cancelled{test.loop};
    const time_point start = test.world.now();
    for (int number = 0; number < 200; ++number) {
        leaves->async_call<int>("worker", std::tuple{number}, test.loop.by_index(recorder<int>{}));
        clients[0].async_call<int>("worker", std::tuple{number},
                                   test.loop.by_index(recorder<int>{}, {.group = cancelled}));
    }
    flood_with(test, clients[1], "worker", 200);
    test.world.run_for(60ms);
    leaves.reset();
    cancelled.cancel();
    REQUIRE(test.world.run_until([&] { return test.count(success) == 200; }));
    CHECK(test.world.now() - start < 260ms);
}

TEST_CASE("a method that was quick, and is now slow but parallel, is soon let go")
{
    const auto [least, most] =
        GENERATE(table<int, int>({{1, 1}, {4, 4}, {9, 9}, {18, 18}, {150, 150}, {8, 12}, {0, 60}}));
    CAPTURE(least, most);
    overload_fixture test;
    const rpc::client client = test.connect();
    const auto offer = [&](int calls, clock::duration shortest, clock::duration longest) {
        for (int count = 0; count < calls; ++count) {
            const clock::duration length = test.world.random().between(shortest, longest);
            test.call(client, "sleep", static_cast<int>(length / 1ms), 250ms);
        }
        const time_point start = test.world.now();
        REQUIRE(test.world.run_until([&] { return test.loop.stats().pending == 0; }));
        return test.world.now() - start - longest;
    };
    offer(1, 1ms, 1ms);
    CHECK(offer(500, least * 1ms, most * 1ms) < 80ms);
    CHECK(offer(500, least * 1ms, most * 1ms) < 10ms);
    CHECK(test.count(success) == 1001);
}

TEST_CASE("long polls whose events become rare do not hold up their connection")
{
    overload_fixture test;
    std::deque<ticket<int>> takers;
    test.server.bind("take",
                     [&](ticket<int> done, int /*number*/) { takers.push_back(std::move(done)); });
    const rpc::client client = test.connect();
    group consumers{test.loop};
    const std::function<void()> take = [&] {
        client.async_call<int>(
            "take", std::tuple{0},
            test.loop.by_index([&](const event<int>&) { take(); }, {.group = consumers}));
    };
    for (int count = 0; count < 20; ++count) {
        take();
    }
    clock::duration longest{};
    for (int job = 0; job < 450; ++job) {
        const bool is_rare = job >= 300;
        test.world.run_for(is_rare ? 100ms : 1ms);
        if (!takers.empty()) {
            std::move(takers.front()).complete(0);
            takers.pop_front();
        }
        if (job >= 400) {
            const recorder<int> cheap;
            const time_point start = test.world.now();
            test.world.run_for(1ms);
            client.async_call<int>("cheap", std::tuple{0}, test.loop.by_index(cheap));
            REQUIRE(test.world.run_until([&] { return cheap.size() != 0; }));
            longest = std::max(longest, test.world.now() - start);
        }
    }
    CHECK(longest < 5ms);
}

TEST_CASE("calls that wait for a later call are let in, though their method was a queue")
{
    overload_fixture test;
    std::vector<ticket<int>> waiters;
    test.server.bind("poll", [&](ticket<int> done, int number) {
        test.worker_free = std::max(test.worker_free, test.world.now()) + test.cost;
        if (number < 0) {
            waiters.push_back(std::move(done));
        } else {
            test.answer_after(test.worker_free - test.world.now(), std::move(done), number);
        }
    });
    test.server.bind("release", [&](int /*number*/) {
        for (ticket<int>& each : std::exchange(waiters, {})) {
            std::move(each).complete(0);
        }
        return 0;
    });
    const rpc::client client = test.connect();
    flood_with(test, client, "poll", 300);
    test.world.run();
    for (int count = 0; count < 500; ++count) {
        test.call(client, "poll", -1, 30s);
    }
    CHECK(test.time_call(client, "release").first < 50ms);
    test.world.run();
    CHECK(test.count(success) == 800);
}

} // namespace act::test
