// How peers take turns, and what becomes of the calls that wait, in virtual time.

#include "overload_fixture.hpp"

#include <optional>

namespace act::test {

TEST_CASE("a polite client does not wait behind a flood")
{
    const std::string method =
        GENERATE("at once", "ticket", "worker", "coroutine", "later on the loop");
    const char* const polite_method = GENERATE("cheap", "at once");
    CAPTURE(method, polite_method);
    overload_fixture test;
    const rpc::client flood = test.connect();
    const rpc::client polite = test.connect();
    for (int number = 0; number < 1000; ++number) {
        test.call(flood, method, number, 30s);
    }
    clock::duration longest{};
    while (test.count(success) != 1000 && test.world.elapsed() < 10s) {
        const auto [waited, error] = test.time_call(polite, polite_method);
        REQUIRE_FALSE(error);
        longest = std::max(longest, waited);
    }
    CHECK(test.count(success) == 1000);
    CHECK(longest < 20ms);
}

TEST_CASE("a peer with few calls is refused for a flood's queue only if it has to wait in it")
{
    const bool takes_turns = GENERATE(true, false);
    overload_fixture test;
    // The queue is too far away for the server to keep it short.
    constexpr auto round_trip = 30ms;
    test.server.bind("shared", [&](ticket<int> done, int number) {
        test.worker_free = std::max(test.worker_free, test.world.now()) + test.cost;
        const bool passes = takes_turns && number < 0;
        test.answer_after(round_trip +
                              (passes ? 2 * test.cost : test.worker_free - test.world.now()),
                          std::move(done), number);
    });
    const rpc::client flooding = test.connect();
    const rpc::client polite = test.connect();
    for (int number = 0; number < 5000; ++number) {
        flooding.async_call<int>("shared", std::tuple{number}, test.loop.by_index(recorder<int>{}));
    }
    for (int number = 1; number <= 10; ++number) {
        test.world.after(1s + (number * 250ms),
                         [&, number] { test.call(polite, "shared", -number, 200ms); });
    }
    test.world.run();
    CHECK(test.count(success) == (takes_turns ? 10 : 0));
    CHECK(test.count(errc::timed_out) <= 4);
}

TEST_CASE("connections take turns by time spent, and not by calls")
{
    overload_fixture test;
    std::vector<clock::duration> spent(2);
    test.server.bind("spend", [&](std::size_t who, int milliseconds) {
        test.world.spend(milliseconds * 1ms);
        spent.at(who) += milliseconds * 1ms;
    });
    const std::vector<rpc::client> clients = test.connect_all(2);
    for (int count = 0; count < 500; ++count) {
        CHECK_FALSE(clients[0].notify("spend", std::tuple{0, 1}));
        CHECK_FALSE(clients[1].notify("spend", std::tuple{1, 10}));
    }
    test.world.run_for(600ms);
    CHECK(std::chrono::abs(spent[0] - spent[1]) <= 20ms);
    test.world.run();
    CHECK(spent == std::vector<clock::duration>{500ms, 5s}); // With no deadline, none is shed.
}

TEST_CASE("a call that is cancelled or expires while it waits never starts")
{
    overload_fixture test;
    const rpc::client client = test.connect();
    for (int number = 0; number < 100; ++number) {
        test.call(client, "at once", number, 30s);
    }
    test.call(client, "at once", 100, 50ms);
    recorder<int> seen;
    const token last = client.async_call<int>("at once", std::tuple{101}, test.loop.by_index(seen));
    test.world.run_for(20ms);
    test.loop.cancel(last);
    test.world.run();
    CHECK(test.count(success) == 100);
    CHECK(test.started.size() == 100);
}

TEST_CASE("notifications keep their order, and all run though their sender has closed")
{
    overload_fixture test;
    std::vector<int> order;
    test.server.bind("log", [&](int number) { order.push_back(test.compute(number)); });
    std::optional<rpc::client> client = test.connect();
    for (int number = 0; number < 300; ++number) {
        CHECK_FALSE(client->notify("log", std::tuple{number}));
        test.call(*client, "at once", number, 30s);
    }
    test.world.run_for(5ms);
    client.reset();
    test.world.run();
    CHECK(order.size() == 300);
    CHECK(std::ranges::is_sorted(order));
}

TEST_CASE("a drain answers the calls that were waiting for their turn")
{
    overload_fixture test;
    const rpc::client client = test.connect();
    for (int number = 0; number < 100; ++number) {
        test.call(client, "at once", number, 30s);
    }
    test.world.run_for(10ms);
    recorder<void> drained;
    test.server.async_drain(test.loop.by_index(drained));
    test.world.run();
    CHECK(test.count(success) == 100);
    CHECK_FALSE(drained.only().error);
}

} // namespace act::test
