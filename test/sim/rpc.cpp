// The real client and server, on the simulated network.

#include "sim_fixture.hpp"

#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace act::test {
namespace {

struct adder {
    explicit adder(sim_fixture& test)
        : server{test.loop}, listening{test.net.listen("back:7000", server)}
    {
        server.bind("add", [](int a, int b) { return a + b; });
    }

    rpc::server server;
    sim::listener listening;
};

event<int> add(sim_fixture& test, const rpc::client& client, timeout length = {})
{
    recorder<int> seen;
    client.async_call<int>("add", std::tuple{1, 2}, test.loop.by_index(seen, {.timeout = length}));
    REQUIRE(test.world.run_until([&] { return seen.size() != 0; }));
    return seen.only();
}

/// All that can be seen of a run that has every source of chance in it.
std::string story_of(std::uint64_t seed)
{
    sim_fixture test{seed, {.split = 0.5, .stall = 0.05, .reset = 0.1}};
    std::string story;
    const adder back{test};
    const rpc::client client{test.loop, "back:7000", test.from("front")};
    registry references{test.loop};
    const registration object = references.add<int>("object", recorder<int>{});
    story += references.issue("object", "cookie").text();

    const auto note = [&](event<int> done) {
        story += fmt::format(" {} {}", test.world.elapsed().count(), done.error.message());
    };
    operation<int> record{note};
    const auto attempt = [&](std::size_t /*number*/, child_tag<int> child) {
        client.async_call<int>("absent", std::tuple{1, 2}, std::move(child));
    };
    async_retry<int>(test.loop, {.attempts = 20}, attempt, test.loop.by_pointer(record));
    story += fmt::format(" {}",
                         client.async_call<int>("add", std::tuple{1, 2}, test.loop.by_index(note)));
    test.world.run();
    CHECK(test.net.stats().accepted > 1);
    return story;
}

} // namespace

TEST_CASE("a client is refused, backs off, and connects again")
{
    sim_fixture test;
    const rpc::client client{test.loop, "back:7000", test.from("front")};
    for (int count = 0; count < 10; ++count) {
        CHECK(add(test, client).error == errc::disconnected);
        if (count != 0) {
            test.world.run(); // The call has asked for another attempt.
        }
    }
    CHECK_THAT(client.close_reason().message(), contains("cannot connect to back:7000"));
    CHECK(test.net.stats().refused == 10);
    CHECK(test.world.elapsed() > 8s);

    const adder back{test};
    test.world.run_for(5s);
    CHECK(add(test, client).value == 3);
    CHECK(client.is_act());
}

TEST_CASE("a partition runs into the limits on connecting and on a silent peer")
{
    sim_fixture test;
    const adder back{test};
    const rpc::client client{test.loop, "back:7000", test.from("front")};
    const bool was_connected = GENERATE(true, false);
    if (was_connected) {
        CHECK(add(test, client).value == 3);
    }
    test.net.partition("front", "back");

    CHECK(add(test, client, timeout::never()).error == errc::disconnected);
    CHECK(client.close_reason() == errc::timed_out);
    CHECK(test.world.elapsed() >= (was_connected ? 60s : 10s));
    CHECK(test.world.elapsed() <= (was_connected ? 71s : 11s));

    test.net.heal();
    if (!was_connected) { // The peer is known to be down, until the attempt that this asks for.
        CHECK(add(test, client).error == errc::disconnected);
        test.world.run();
    }
    CHECK(add(test, client).value == 3);
}

TEST_CASE("a seed replays exactly, and another differs")
{
    const std::string first = story_of(7);
    const auto moved_heap = std::make_unique<char[]>(12'345);
    CHECK(story_of(7) == first);
    CHECK(story_of(8) != first);
}

TEST_CASE("a server closes its connections in the order of their arrival")
{
    sim_fixture test;
    adder back{test};
    std::vector<std::string> opened;
    std::vector<std::string> closed;
    back.server.on_open([&](const rpc::peer& from) { opened.push_back(from.remote().host()); });
    back.server.on_close([&](const rpc::peer& from, act::error /*reason*/) {
        closed.push_back(from.remote().host());
    });
    std::vector<std::unique_ptr<transport>> callers(20);
    for (std::size_t index = 0; index < callers.size(); ++index) {
        callers[index] = test.net.connect(std::to_string(index), "back:7000");
    }
    test.world.run();
    back.server.async_drain(test.loop.by_index(recorder<void>{}));
    test.world.run();
    CHECK(opened.size() == callers.size());
    CHECK(closed == opened);
}

TEST_CASE("a shutdown ends pointer operations in the order of their starts")
{
    sim_fixture test;
    std::vector<std::size_t> order;
    std::vector<std::size_t> expected;
    std::vector<std::optional<operation<void>>> records(20);
    sim::faulty_service silent{test.world, test.loop, {.lose = 1}};
    for (std::size_t index = 0; index < records.size(); ++index) {
        expected.push_back(index);
        records[index].emplace([&order, index](event<void>) { order.push_back(index); });
        silent.complete(test.loop.start(*records[index]));
    }
    // Looking up a parent has them hashed by address.
    const ticket<void> child =
        test.loop.start<void>(recorder<void>{}, {.parent = records[0]->token()});
    test.loop.shutdown();
    test.world.run();
    CHECK(order == expected);
}

} // namespace act::test
