#include "replica_fixture.hpp"

#include <stdexcept>

namespace act::test::replica_sets {

TEST_CASE("replica set: with one of three dead, paused or slow, no safe call fails or is slow",
          "[sweep]")
{
    const std::uint64_t seed = GENERATE(1U, 2U);
    const std::string fault = GENERATE("dead", "paused", "slow");
    const bool from_start = GENERATE(false, true);
    const auto period = GENERATE(1ms, 10ms);
    CAPTURE(seed, fault, from_start, period.count());
    replica_fixture test{seed};
    test.open();
    const auto healthy = test.offer("get", 500, period);
    CHECK(test.ejected() == 0);
    CHECK(test.served() <= 525);
    CHECK(test.hosts[0].served > 120);

    test.world.after(from_start ? 0ms : 103ms, [&] {
        if (fault == "dead") {
            test.kill(test.hosts[0]);
        } else if (fault == "paused") {
            test.net.partition("front", "a");
        } else {
            test.hosts[0].cost *= 10;
        }
    });
    if (from_start) {
        test.world.run();
        test.open();
    }
    const auto faulty = test.offer("get", 3000, period);
    CHECK(faulty.failed == 0);
    CHECK(faulty.p99 <= 2 * healthy.p99);

    test.net.heal();
    test.hosts[0].cost = 5ms;
    test.start(test.hosts[0]);
    test.world.run_for(30s);
    test.hosts[0].served = 0;
    CHECK(test.offer("get", 300, period).failed == 0);
    CHECK(test.hosts[0].served > 50);
}

TEST_CASE_METHOD(replica_fixture, "replica set: a rolling restart fails no call")
{
    const std::string method = GENERATE("get", "put");
    const auto period = GENERATE(500us, 4000us);
    open();
    for (std::size_t index = 0; index < 9; ++index) {
        world.after(100ms + (index * 300ms), [this, index] { restart(hosts.at(index % 3)); });
    }
    CHECK(offer(method, static_cast<std::size_t>(3s / period), period).failed == 0);
    CHECK((method == "get" || each_ran_once()));
}

TEST_CASE_METHOD(replica_fixture, "replica set: a dependency's refusal does not move a call")
{
    const rpc::client dependency{loop, "c:1", from("back")};
    int relayed = 0;
    for (host& each : hosts) {
        each.server->bind("relay", [&](ticket<int> done, int number) {
            ++relayed;
            dependency.forward_call(std::move(done), "put", std::tuple{number});
        });
    }
    set.emplace(loop, std::vector<endpoint>{"a:1", "b:1"}, chosen);
    hosts[2].cost = 1s; // A call keeps the connection open during the drain.
    dependency.async_call<int>("put", std::tuple{0}, loop.by_index(recorder<int>{}));
    world.run_for(10ms);
    hosts[2].server->async_drain(loop.by_index(recorder<void>{}));
    CHECK(call("relay").error == errc::dependency_down);
    CHECK(relayed == 1);
    world.run();
}

TEST_CASE_METHOD(replica_fixture, "replica set: losing a busy replica is not charged to the budget")
{
    open();
    offer("get", 100);
    const bool is_paused = GENERATE(false, true);
    is_paused ? net.partition("front", "a") : kill(hosts[0]);
    const auto burst = offer("get", 1500, 0ms);
    CHECK(burst.failed == 0);
    CHECK(burst.p99 < 1s);
}

TEST_CASE_METHOD(replica_fixture, "replica set: any call passes over a replica that is down")
{
    kill(hosts[0]);
    kill(hosts[1]);
    chosen.budget = {.ratio = 0, .reserve = 0};
    open();
    CHECK(offer("put", 50, 0ms).failed == 0);
    CHECK(offer("put", 300, 10ms).failed == 0);
    CHECK(each_ran_once());
    CHECK(ejected() == 2);

    CHECK_FALSE(set->notify("put", std::tuple{0}));
    world.run();
    CHECK(runs[0] == 1);

    kill(hosts[2]);
    CHECK(call("put").error == errc::disconnected);
    CHECK(call("get").error == errc::disconnected);
    CHECK_FALSE(set->is_connected());
    CHECK(set->close_reason());
}

TEST_CASE_METHOD(replica_fixture, "replica set: any call moves on from an overloaded replica")
{
    start(hosts[0], {.max_concurrent = 1});
    open();
    CHECK(offer("put", 2000, 500us).failed == 0);
    CHECK(each_ran_once());
    CHECK(loop.stats().shed != 0);
}

TEST_CASE_METHOD(replica_fixture, "replica set: a method's own overloaded moves no unsafe call")
{
    int reserved = 0;
    for (host& each : hosts) {
        each.server->bind("reserve", [&reserved](ticket<int> done, int /*number*/) {
            ++reserved;
            std::move(done).fail(errc::overloaded);
        });
    }
    open();
    CHECK(call("reserve").error == errc::overloaded);
    CHECK(reserved == 1);
}

TEST_CASE_METHOD(replica_fixture, "replica set: a call that may have run is repeated only if safe")
{
    const errc kind = GENERATE(errc::shut_down, errc::dependency_down, errc::timed_out);
    for (host& each : hosts) {
        each.failure = kind;
    }
    open();
    CHECK(call("put").error == kind);
    CHECK(runs[calls] == 1);
    CHECK(call("get").error == kind);
    CHECK(runs[calls] == 3);
    CHECK(ejected() == 0);
}

TEST_CASE_METHOD(replica_fixture,
                 "replica set: a call that was lost with its connection stays lost")
{
    open();
    const recorder<int> seen = begin("put");
    REQUIRE(world.run_until([&] { return served() == 1; }));
    for (const host& each : hosts) {
        net.reset("front", each.name);
    }
    world.run();
    CHECK(seen.only().error == errc::disconnected);
    CHECK(served() == 1);
}

TEST_CASE_METHOD(replica_fixture, "replica set: a declaration says whether a method is safe")
{
    constexpr rpc::method<int(int)> get{"get", rpc::safe_to_repeat};
    constexpr rpc::method<int(int)> put{"put"};
    for (host& each : hosts) {
        each.failure = errc::shut_down;
    }
    chosen.safe_methods.clear();
    open();
    const recorder<int> seen;
    set->async_call(get, 1, loop.by_index(seen));
    set->forward_call(loop.start<int>(seen), get, 2);
    set->async_call(put, 3, loop.by_index(seen));
    world.run();
    CHECK(runs == std::map<int, int>{{1, 3}, {2, 3}, {3, 1}});
}

TEST_CASE_METHOD(replica_fixture, "replica set: a method's own error is an answer")
{
    for (host& each : hosts) {
        each.failure = explain(errc::failed, "no such key");
    }
    open();
    CHECK(call("get").error.message() == "no such key");
    CHECK(served() == 1);
}

TEST_CASE("replica set: the budget stops a storm of retries or hedges")
{
    const bool fails = GENERATE(true, false);
    replica_fixture test{GENERATE(1U, 2U, 3U, 4U)};
    test.open();
    test.offer("get", 100);
    for (replica_fixture::host& each : test.hosts) {
        each.served = 0;
        each.failure = fails ? errc::shut_down : act::error{};
        each.cost = fails ? 5ms : 2000ms;
    }
    CHECK(test.offer("get", 2000).failed == (fails ? 2000 : 0));
    CHECK(test.served() > 2100);
    CHECK(test.served() <= 2000 + 100 + 200);
}

TEST_CASE_METHOD(replica_fixture, "replica set: the policies can be chosen")
{
    for (host& each : hosts) {
        each.cost = 1s;
    }
    SECTION("a hedge")
    {
        chosen.hedge = {.attempts = 3, .delay = 100ms};
        open();
        CHECK_FALSE(call("get").error);
        CHECK(std::ranges::count(hosts, 1, &host::served) == 3);
    }
    SECTION("a retry")
    {
        chosen.hedge.attempts = 1;
        chosen.retry = {.attempts = 5, .attempt_timeout = 100ms};
        open();
        CHECK(call("get").error == errc::timed_out);
        CHECK(served() == 5);
        CHECK_FALSE(call("put").error);
    }
    SECTION("mistakes")
    {
        CHECK_THROWS_AS((rpc::replica_set{loop, std::vector<endpoint>{}}), std::invalid_argument);
        CHECK_THROWS_AS((rpc::replica_set{loop, {"udp:a:1"}, chosen}), std::invalid_argument);
        chosen.retry.attempts = 0;
        CHECK_THROWS_AS(open(), std::invalid_argument);
    }
}

TEST_CASE_METHOD(replica_fixture, "replica set: a call ends once, at whatever stage it is stopped")
{
    const std::string stage = GENERATE("lookup", "attempts", "pause");
    const std::string cause = GENERATE("timeout", "default", "cancel", "parent", "destroy", "loop");
    CAPTURE(stage, cause);
    for (host& each : hosts) {
        each.cost = stage == "pause" ? 1ms : 10'000ms;
        each.failure = errc::shut_down;
    }
    chosen.retry.backoff = 400ms;
    chosen.client.channel.call_timeout = cause == "default" ? 450ms : 30'000ms;
    ticket<std::vector<endpoint>> lookup;
    chosen.resolver = [&](auto work, const endpoint& /*name*/) { lookup = std::move(work); };
    if (stage == "lookup") {
        set.emplace(loop, "all:1", chosen);
    } else {
        open();
    }
    ticket<void> parent = loop.start<void>(recorder<void>{});
    const recorder<int> seen =
        begin("get", {.timeout = cause == "timeout" ? 450ms : timeout{}, .parent = parent.token()});
    world.run_for(100ms);
    CHECK(seen.size() == 0);
    errc expected = errc::cancelled;
    if (cause == "cancel" || cause == "parent") {
        loop.cancel(cause == "cancel" ? last : parent.token());
    } else if (cause == "destroy") {
        set.reset();
        expected = errc::disconnected;
    } else if (cause == "loop") {
        loop.shutdown();
        expected = errc::shut_down;
    } else { // A pause that would reach the deadline is not begun.
        expected = stage == "pause" ? errc::shut_down : errc::timed_out;
    }
    world.run_for(351ms);
    CHECK(seen.only().error == expected);
    const int before = served();
    parent = {};
    lookup = {};
    world.run();
    CHECK(seen.size() == 1);
    CHECK(served() == before);
}

TEST_CASE_METHOD(replica_fixture, "replica set: it may be moved, and outlive its proactor")
{
    std::optional<proactor> brief{std::in_place, world.io()};
    rpc::replica_set first{*brief, {"a:1", "b:1"}, chosen};
    const rpc::peer handle = first;
    const recorder<int> seen;
    handle.async_call<int>("get", std::tuple{1}, brief->by_index(seen));
    rpc::replica_set second{*brief, {"c:1"}, chosen};
    second = std::move(first);
    world.run();
    CHECK(seen.only().value == 1);

    second.async_call<int>("get", std::tuple{2}, brief->by_index(seen));
    world.run_for(2ms);
    brief.reset();
    world.run();
    CHECK(seen.size() == 1);
}

TEST_CASE_METHOD(replica_fixture, "replica set: an idle set leaves the loop nothing to do")
{
    // A server has a timer of its own, which runs out after any client's call.
    const rpc::client plain{loop, "b:1", chosen.client};
    plain.async_call<int>("get", std::tuple{0}, loop.by_index(recorder<int>{}));
    world.run();
    const clock::duration of_server = world.elapsed();

    kill(hosts[0]);
    open();
    offer("get", 100);
    const time_point idle_since = world.now();
    world.run();
    CHECK(world.now() - idle_since <= of_server);

    const rpc::peer handle = *set;
    set.reset();
    const recorder<int> seen;
    handle.async_call<int>("get", std::tuple{1}, loop.by_index(seen));
    world.run();
    CHECK(seen.only().error == errc::disconnected);
}

TEST_CASE_METHOD(replica_fixture, "replica set: it follows a name")
{
    std::vector<endpoint> addresses;
    int lookups = 0;
    chosen.resolver = [&](ticket<std::vector<endpoint>> work, const endpoint& /*name*/) {
        ++lookups;
        if (addresses.empty()) {
            throw std::runtime_error{"no such name"};
        }
        std::move(work).complete(addresses);
    };
    set.emplace(loop, "all:1", chosen);
    const act::error missing = call("put").error;
    CHECK(missing == errc::disconnected);
    CHECK(missing.message() == "cannot find the replicas of all:1: no such name");

    addresses = {"a:1", "b:1", "a:1"};
    lookups = 0;
    CHECK(offer("put", 100).failed == 0);
    CHECK(lookups == 1);
    CHECK(set->replicas().size() == 2);

    // A replica that leaves still answers what it has, and one that stays keeps its connection.
    hosts[0].cost = 40s;
    const std::array slow{begin("put", {.timeout = 1min}), begin("put", {.timeout = 1min})};
    addresses = {"b:1", "c:1"};
    world.run_for(30s);
    CHECK_FALSE(call("put", {.timeout = 1min}).error);
    CHECK(offer("put", 100).failed == 0);
    CHECK(hosts[2].served > 30);
    world.run();
    CHECK_FALSE(slow[0].only().error);
    CHECK_FALSE(slow[1].only().error);
    CHECK(net.stats().accepted == 3);
    CHECK(net.stats().open == 4);

    addresses.clear();
    world.run_for(30s);
    CHECK(offer("put", 100).failed == 0);

    // An ejection brings the next lookup forward.
    addresses = {"c:1"};
    kill(hosts[1]);
    CHECK(offer("get", 200, 10ms).failed == 0);
    CHECK(set->replicas().size() == 1);
}

TEST_CASE_METHOD(replica_fixture, "replica set: a stream stays with one replica, and is held back")
{
    std::vector<ticket<int>> streams;
    for (host& each : hosts) {
        each.server->bind("count", [&](ticket<int> work) { streams.push_back(std::move(work)); });
    }
    chosen.safe_methods = {"count"};
    open();
    const recorder<int> seen;
    const token reading = set->async_call<int>("count", std::tuple{}, loop.by_index(seen));
    world.run_for(100ms);
    REQUIRE(streams.size() == 2);

    loop.pause(reading);
    CHECK(streams[0].emit(0) == emitted::accepted);
    world.run_for(5ms);
    CHECK(streams[1].stopped());
    int sent = 1;
    for (int round = 0; round < 100; ++round) {
        while (streams[0].emit(sent) == emitted::accepted) {
            ++sent;
        }
        world.run_for(5ms);
    }
    CHECK(sent < 50'000);
    loop.resume(reading);
    std::move(streams[0]).fail(errc::shut_down);
    world.run();
    REQUIRE(std::ssize(seen.events()) == sent + 1);
    CHECK(std::ranges::is_sorted(seen.events().begin(), seen.events().end() - 1, {},
                                 &event<int>::value));
    CHECK(seen.events().back().error == errc::shut_down);
    CHECK(streams.size() == 2);
}

} // namespace act::test::replica_sets
