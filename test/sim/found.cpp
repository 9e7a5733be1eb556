// Faults that simulation brought to light, each cut down to its cause.

#include "sim_fixture.hpp"

#include <act/rpc/topics.hpp>

#include <string>
#include <tuple>

namespace act::test {
namespace {

/// A server that keeps each call to "hold" for as long as it is wanted.
struct holding_server : sim_fixture {
    holding_server()
    {
        server.bind("hold", [this](ticket<void> call) { silent.complete(std::move(call)); });
        server.bind("size", [](const std::string& text) { return text.size(); });
    }

    sim::faulty_service silent{world, loop, {.lose = 1}};
    rpc::server server{loop};
    sim::listener listening = net.listen("back:1", server);
};

} // namespace

TEST_CASE("a connection that is closing does not outlive its proactor")
{
    holding_server test;
    const bool is_open = GENERATE(true, false);
    {
        const proactor brief{test.world.io()};
        const rpc::client client{brief, "back:1", test.from("front")};
        test.world.run_for(is_open ? 1s : 0s);
        test.net.partition("front", "back");
        CHECK_FALSE(client.notify("hold", std::tuple{}));
        test.world.run_for(1ms);
    }
    test.world.run();
    CHECK(test.net.stats().open == test.server.connections());
}

TEST_CASE("a subscription that has no room to wait leaves its publisher")
{
    holding_server test;
    const topic<int> numbers = bus{}.open<int>("numbers");
    rpc::exported_topics exported{test.loop, test.server};
    exported.add(numbers);

    const proactor small{test.world.io(), {.max_pending = 2}};
    const rpc::client client{small, "back:1", test.from("front")};
    recorder<message<int>> seen;
    subscriber<int>{small, rpc::remote_topics{client}, "numbers", {.queue_size = 1}}
        .async_subscribe(small.by_index(seen));
    test.world.run_for(1s);
    CHECK_FALSE(numbers.try_publish(1));
    test.world.run_for(1s);

    REQUIRE(seen.size() == 2);
    CHECK(seen.events().back().error == errc::overloaded);
    CHECK(numbers.subscribers() == 0);
    CHECK(small.stats().pending == 0);
}

TEST_CASE("calls that are withdrawn while a client backs off give their room back")
{
    holding_server test;
    rpc::options chosen = test.from("front");
    chosen.channel.max_queued = 1000;
    chosen.channel.wait_for_connection = true;
    const rpc::client client{test.loop, "back:2", chosen};
    test.world.run_for(10ms);
    REQUIRE(client.close_reason());

    const sim::listener late = test.net.listen("back:2", test.server);
    const auto call = [&](std::size_t size, const recorder<std::size_t>& seen) {
        return client.async_call<std::size_t>("size", std::tuple{std::string(size, 'x')},
                                              test.loop.by_index(seen));
    };
    test.loop.cancel(call(1000, {}));
    test.world.run();

    recorder<std::size_t> seen;
    call(3, seen);
    test.world.run();
    CHECK(seen.only().value == 3);
}

TEST_CASE("every call that is cancelled before the hello is answered is cancelled at the far end")
{
    holding_server test;
    rpc::options chosen = test.from("front");
    chosen.channel.max_calls = 2;
    const rpc::client client{test.loop, "back:1", chosen};
    REQUIRE(test.world.run_until([&] { return client.is_connected(); }));
    test.net.partition("front", "back");
    for (int count = 0; count < 4; ++count) {
        const token call = client.async_call<void>(
            "hold", std::tuple{}, test.loop.by_index(recorder<void>{}, {.timeout = 1h}));
        test.world.run_for(1ms);
        test.loop.cancel(call);
    }
    test.net.heal();
    test.world.run_for(1s);
    CHECK(test.silent.stats().served == 4);
    CHECK(test.loop.stats().pending == 0);
}

TEST_CASE("a timer that is cancelled after it fell due takes its children with it")
{
    sim_fixture test;
    timer_service timers{test.loop};
    recorder<void> seen;
    token parent;
    timers.async_wait(1s,
                      test.loop.by_index([&](event<void>) { CHECK(test.loop.cancel(parent)); }));
    parent = timers.async_wait(1s, test.loop.by_index(seen));
    timers.async_wait(1h, test.loop.by_index(seen, {.parent = parent}));
    test.world.run();

    REQUIRE(seen.size() == 2);
    CHECK(seen.events().front().error == errc::cancelled);
    CHECK(seen.events().back().error == errc::cancelled);
}

} // namespace act::test
