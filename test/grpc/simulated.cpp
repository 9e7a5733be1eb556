// gRPC under act::sim, with the layers above it.

#include "fixture.hpp"
#include "sim/sim_fixture.hpp"

namespace act::test::grpc_simulated {
namespace {

struct replica : notes_service {
    replica(sim_fixture& test, const std::string& address)
        : server{test.loop, grpc::speaking()}, listening{test.net.listen(address, server)}
    {
        bind_to(server);
        server.bind(Notes::delete_, [this](const Note& given) {
            deleted.push_back(given.number());
            return given;
        });
    }

    std::vector<int> deleted;
    rpc::server server;
    sim::listener listening;
};

asio::awaitable<void> chat(const rpc::peer& with, int count)
{
    const auto both = co_await with.async_call(Notes::Chat, asio::use_awaitable);
    for (int number = 0; number < count; ++number) {
        co_await both.async_write(note(number, std::string(3000, 'x')), asio::use_awaitable);
    }
    both.finish();
    int seen = 0;
    while (const std::optional<Note> next = co_await both.async_next(asio::use_awaitable)) {
        CHECK(next->number() == seen++);
    }
    CHECK(seen == count);
}

TEST_CASE(
    "grpc: on a faulty network each call ends once, with its own reply, and runs once at most")
{
    int successes = 0;
    int failures = 0;
    for (std::uint64_t seed = 1; seed <= 40; ++seed) {
        CAPTURE(seed);
        sim_fixture test{seed, {.split = 0.5, .stall = 0.02, .reset = 0.03}};
        const replica back{test, "back:1"};
        const rpc::client client{test.loop, "back:1", grpc::speaking(test.from("front"))};
        std::vector<recorder<Note>> calls(60);
        const recorder<void> chatted;
        spawn(test.loop, {.timeout = 5s}, chat(client, 20), test.loop.by_index(chatted));
        for (std::size_t number = 0; number < calls.size(); ++number) {
            const token call =
                client.async_call(Notes::delete_, note(static_cast<int>(number)),
                                  test.loop.by_index(calls[number], {.timeout = 1s}));
            test.world.run_for(std::chrono::milliseconds{number % 4});
            if (number % 7 == seed % 7) {
                test.loop.cancel(call);
            }
        }
        test.world.run_for(10s);
        CHECK(chatted.size() == 1);
        for (std::size_t number = 0; number < calls.size(); ++number) {
            const event<Note>& done = calls[number].only();
            const auto runs = std::ranges::count(back.deleted, static_cast<int>(number));
            REQUIRE((done.error ? runs <= 1
                                : runs == 1 && done.value.number() == static_cast<int>(number)));
            ++(done.error ? failures : successes);
        }
    }
    CHECK(successes > 500);
    CHECK(failures > 100);
}

TEST_CASE("grpc: a rolling restart behind a replica set fails no call, and repeats none")
{
    sim_fixture test{GENERATE(1U, 2U, 3U)};
    const std::vector<endpoint> addresses{"a:1", "b:1", "c:1"};
    std::array<std::optional<replica>, 3> replicas;
    for (std::size_t index = 0; index < replicas.size(); ++index) {
        replicas.at(index).emplace(test, addresses[index].to_string());
    }
    const rpc::replica_set set{
        test.loop, addresses, {.client = grpc::speaking(test.from("front"))}};
    const recorder<Note> seen;
    std::size_t made = 0;
    std::size_t ran = 0;
    const auto call_for = [&](int milliseconds) {
        for (int step = 0; step < milliseconds; ++step, ++made) {
            set.async_call(Notes::delete_, note(0), test.loop.by_index(seen));
            test.world.run_for(1ms);
        }
    };
    for (std::size_t index = 0; index < replicas.size(); ++index) {
        call_for(300);
        const recorder<void> drained;
        replicas.at(index)->server.async_drain(test.loop.by_index(drained));
        while (drained.size() == 0) {
            call_for(1);
        }
        ran += replicas.at(index)->deleted.size();
        replicas.at(index).reset();
        call_for(100);
        replicas.at(index).emplace(test, addresses[index].to_string());
    }
    REQUIRE(test.world.run_until([&] { return seen.size() == made; }));
    for (const event<Note>& done : seen.events()) {
        REQUIRE(done.error.message() == act::error{}.message());
    }
    for (const std::optional<replica>& each : replicas) {
        ran += each->deleted.size();
    }
    CHECK(ran == made);
}

TEST_CASE("grpc: a server that has gone silent is noticed, if the client pings")
{
    sim_fixture test;
    const replica back{test, "back:1"};
    const rpc::client client{test.loop, "back:1",
                             grpc::speaking(test.from("front"), {.keepalive = true})};
    const recorder<Note> seen;
    client.async_call(Notes::Hold, note(0), test.loop.by_index(seen, {.timeout = 1h}));
    test.world.run_for(10min);
    REQUIRE(seen.size() == 0);
    test.net.partition("front", "back");
    test.world.run_for(2min);
    CHECK(seen.only().error == errc::disconnected);
    CHECK(back.held.front().stopped());
}

} // namespace
} // namespace act::test::grpc_simulated
