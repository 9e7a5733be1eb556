// Calls to a peer that is down, and reduce runs whose first replica is.

#include "sim_fixture.hpp"

#include <act/reduce.hpp>

#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace act::test::dead_peers {

struct timed_event : event<int> {
    clock::duration took;
};

struct peers : sim_fixture {
    peers()
    {
        server.bind("one", [] { return 1; });
        server.bind("count.all", [this](ticket<int> work) {
            ++runs_served;
            world.after(work_takes,
                        [work = std::move(work)]() mutable { std::move(work).complete(1); });
        });
    }

    void listen(const std::string& host) { listeners.push_back(net.listen({host, 1}, server)); }

    template <class Start>
    timed_event time(Start start, timeout length)
    {
        const time_point began = world.now();
        const recorder<int> seen;
        start(loop.by_index(seen, {.timeout = length}));
        REQUIRE(world.run_until([&] { return seen.size() != 0; }));
        return {seen.only(), world.now() - began};
    }

    timed_event call(const rpc::client& client, timeout length = {})
    {
        return time([&](auto tag) { client.async_call<int>("one", std::tuple{}, std::move(tag)); },
                    length);
    }

    void check_fails_at_once(const rpc::client& client, const std::string& cause)
    {
        const timed_event done = call(client);
        CHECK(done.error == errc::disconnected);
        CHECK_THAT(done.error.message(), contains("cannot connect to back:1"));
        CHECK_THAT(done.error.message(), contains(cause));
        CHECK(done.took == 0s);
    }

    rpc::server server{loop};
    std::vector<sim::listener> listeners;
    rpc::options chosen = from("front");
    clock::duration work_takes = 1ms;
    int runs_served = 0;
};

TEST_CASE_METHOD(peers, "during the pause a call fails at once, and asks for one more attempt")
{
    const rpc::client client{loop, "back:1", chosen};
    CHECK_THAT(call(client).error.message(), contains("refused"));
    for (int count = 0; count < 5; ++count) {
        check_fails_at_once(client, "refused");
    }
    world.run();
    CHECK(net.stats().refused == 2);

    check_fails_at_once(client, "refused");
    listen("back");
    world.run();
    CHECK(client.is_connected());
    CHECK(call(client).value == 1);
}

TEST_CASE_METHOD(peers, "after the pause, a call to a peer that refused gets an attempt")
{
    const rpc::client client{loop, "back:1", chosen};
    world.run_for(1s);
    listen("back");
    CHECK(call(client).value == 1);
}

TEST_CASE_METHOD(peers, "no call waits for the attempt that follows a timeout")
{
    listen("back");
    net.partition("front", "back");
    const rpc::client client{loop, "back:1", chosen};
    CHECK_THAT(call(client).error.message(), contains("timed out"));
    for (int count = 0; count < 30; ++count) {
        check_fails_at_once(client, "timed out");
        world.run_for(1s);
    }
    net.heal();
    world.run();
    CHECK(call(client).value == 1);
}

TEST_CASE_METHOD(peers, "a timeout of long ago costs no call")
{
    listen("back");
    net.partition("front", "back");
    const rpc::client client{loop, "back:1", chosen};
    world.run_for(1min);
    REQUIRE(client.close_reason() == errc::timed_out);
    net.heal();
    CHECK(call(client).value == 1);
}

TEST_CASE_METHOD(peers, "a peer that keeps hanging up without a word is down")
{
    const sim::listener proxy = net.listen("back:1", [](std::unique_ptr<transport> /*dropped*/) {});
    const rpc::client client{loop, "back:1", chosen};
    CHECK(call(client).error == errc::disconnected);
    CHECK(call(client).error == errc::disconnected);
    check_fails_at_once(client, "");
}

TEST_CASE_METHOD(peers, "a client that may not reconnect goes on giving the cause")
{
    chosen.channel.reconnect = false;
    chosen.channel.wait_for_connection = GENERATE(false, true);
    const rpc::client client{loop, "back:1", chosen};
    CHECK_THAT(call(client).error.message(), contains("refused"));
    world.run_for(1min);
    check_fails_at_once(client, "refused");
}

TEST_CASE_METHOD(peers, "a call that waits for a connection outlasts failed attempts")
{
    chosen.channel.wait_for_connection = true;
    if (GENERATE(false, true)) {
        net.partition("front", "back");
    }
    const rpc::client client{loop, "back:1", chosen};
    const timed_event missed = call(client, 15s);
    CHECK(missed.error == errc::timed_out);
    CHECK(missed.took >= 15s);
    CHECK(client.close_reason());
    world.run(); // It stops trying.

    world.after(25s, [this] {
        listen("back");
        net.heal();
    });
    CHECK(call(client, 1min).value == 1);
    CHECK(client.is_act());
}

TEST_CASE_METHOD(peers, "a notification waits out the pause, and is dropped with its attempt")
{
    chosen.channel.wait_for_connection = GENERATE(false, true);
    int heard = 0;
    server.bind("note", [&] { ++heard; });
    const rpc::client client{loop, "back:1", chosen};
    CHECK_FALSE(client.notify("note", std::tuple{}));
    world.run();
    CHECK_FALSE(client.notify("note", std::tuple{}));
    listen("back");
    world.run();
    CHECK(heard == 1);
}

struct replicas : peers {
    static int zero() { return 0; }
    static void add(int& sum, int more) { sum += more; }
    using counting = reduce::handler<decltype(&zero), decltype(&add), decltype(&add)>;

    /// The hosts are "0", "1" and so on.
    void add_replicas(std::size_t count)
    {
        std::vector<rpc::peer> all;
        for (std::size_t index = 0; index < count; ++index) {
            listen(std::to_string(index));
            all.push_back(clients.emplace_back(loop, endpoint{std::to_string(index), 1}, chosen));
            REQUIRE(call(clients.back()).value == 1);
        }
        total.add_replicas("all", all);
    }

    timed_event run(timeout length)
    {
        return time([&](auto tag) { total.async_run(std::move(tag)); }, length);
    }

    std::vector<rpc::client> clients;
    reduce::reducer<counting> total{loop, {"count", zero, add, add}};
};

TEST_CASE_METHOD(replicas, "nine runs in a row pass over a replica that is dead or paused")
{
    const timeout length = GENERATE(as<timeout>{}, 50ms, 1s, 30s, 1h, timeout{}, timeout::never());
    add_replicas(2);
    if (GENERATE(false, true)) {
        net.partition("front", "0");
    } else {
        net.crash("0");
    }
    CHECK(run(length).value == 1);
    for (int count = 1; count < 9; ++count) {
        const timed_event done = run(length);
        CHECK(done.value == 1);
        CHECK(done.took < 5ms);
    }
    CHECK(runs_served == 9);
}

TEST_CASE_METHOD(replicas, "a run reaches the last of many replicas, and can return to the first")
{
    add_replicas(8);
    for (int host = 0; host < 7; ++host) {
        net.partition("front", std::to_string(host));
    }
    CHECK(run(1s).value == 1);
    net.heal();
    net.partition("front", "7");
    CHECK(run(1s).value == 1);
}

TEST_CASE_METHOD(replicas, "a replica that is merely slow still answers")
{
    work_takes = 900ms;
    add_replicas(2);
    CHECK(run(1s).value == 1);

    // No replica that starts late can finish such work, so the next run begins with another.
    net.partition("front", "0");
    CHECK(run(1s).error == errc::timed_out);
    CHECK(run(1s).value == 1);
}

TEST_CASE_METHOD(replicas, "a for-each is not repeated beside a slow replica")
{
    int begun = 0;
    std::vector<ticket<void>> held;
    server.bind("touch.all", [&](ticket<void> work) {
        ++begun;
        held.push_back(std::move(work));
    });
    add_replicas(2);
    reduce::reducer touch{loop,
                          reduce::for_each{.name = "touch", .evaluate = [](int& /*each*/) {}}};
    touch.add_replicas("all", std::vector<rpc::peer>{clients[0], clients[1]});
    const recorder<void> seen;
    touch.async_run(loop.by_index(seen, {.timeout = 1s}));
    world.run_for(2s);
    CHECK(seen.only().error == errc::timed_out);
    CHECK(begun == 1);
}

} // namespace act::test::dead_peers
