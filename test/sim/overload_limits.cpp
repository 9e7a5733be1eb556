// The limits on time, calls and bytes, and the metrics that show them, in virtual time.

#include "overload_fixture.hpp"

#include <act/inspect.hpp>

#include <array>
#include <optional>

namespace act::test {

TEST_CASE("a caller that is not act gets the server's default deadline")
{
    overload_fixture test{{.channel = {.call_timeout = 2s}}};
    const rpc::client plain = test.connect({.hello = false});
    test.server.bind("waits", [&](ticket<int> done, int /*number*/) {
        test.answer_after(9s, std::move(done), 0);
    });
    test.server.bind("has its own", [&](ticket<int> done, int /*number*/) {
        done.default_timeout(5s);
        test.answer_after(9s, std::move(done), 0);
    });
    const auto [waited, error] = test.time_call(plain, "waits");
    CHECK(waited / 1s == 2);
    CHECK_THAT(error.message(), contains("timed out"));
    CHECK(test.time_call(plain, "has its own").first / 1s == 5);
}

TEST_CASE("max_concurrent refuses at the door, and is shared once another peer wants some")
{
    overload_fixture test{{.max_concurrent = 8}};
    const std::vector<rpc::client> clients = test.connect_all(2);
    const auto flood = [&] {
        for (int count = 0; count < 20; ++count) {
            test.call(clients[0], "sleep", 100, 30s);
        }
        test.world.run_for(10ms);
    };
    flood();
    CHECK(test.count(errc::overloaded) == 12);
    CHECK_FALSE(test.time_call(clients[1], "cheap").second);
    CHECK(test.time_call(clients[1], "worker").second == errc::overloaded);
    test.world.run_for(200ms);
    CHECK(test.count(success) == 8);

    flood();
    CHECK_FALSE(test.time_call(clients[1], "worker").second);
}

TEST_CASE("notifications wait for a place, and are not refused")
{
    overload_fixture test{{.max_concurrent = 10}};
    const rpc::client client = test.connect();
    for (int number = 0; number < 100; ++number) {
        CHECK_FALSE(client.notify("worker", std::tuple{number}));
    }
    test.world.run();
    CHECK(test.started.size() == 100);
}

TEST_CASE("notifications that find no place hold their connection up only once")
{
    overload_fixture test{{.max_concurrent = 1}};
    const rpc::client client = test.connect();
    test.call(client, "sleep", 500'000, timeout::never());
    for (int number = 0; number < 5; ++number) {
        CHECK_FALSE(client.notify("worker", std::tuple{number}));
    }
    test.call(client, "cheap", 0, 40s);
    test.world.run_for(40s);
    CHECK(test.count(success) == 1);
}

TEST_CASE("a call that waits for memory does not hold up the one that would free it")
{
    overload_fixture test{{.max_memory = 4 << 20}};
    std::vector<ticket<int>> waiters;
    test.server.bind("wait", [&](ticket<int> done, const std::string& /*kept*/) {
        waiters.push_back(std::move(done));
    });
    const rpc::client client = test.connect();
    const recorder<int> waits;
    for (int count = 0; count < 30; ++count) {
        client.async_call<int>("wait", std::tuple{std::string(100'000, 'x')},
                               test.loop.by_index(waits));
    }
    const auto [waited, error] = test.time_call(client, "cheap");
    CHECK_FALSE(error);
    CHECK(waited < 500ms);
    CHECK(waiters.size() < 20);
    CHECK(waiters.size() + waits.size() == 30);
}

TEST_CASE("half-received messages that fill the budget by themselves all get through")
{
    overload_fixture test{{.max_memory = 1 << 20}};
    test.net.set_faults({.buffer = 16 << 10});
    test.server.bind("size", [](std::string_view text) { return text.size(); });
    const std::vector<rpc::client> clients = test.connect_all(40);
    const recorder<std::size_t> sizes;
    for (const rpc::client& each : clients) {
        each.async_call<std::size_t>("size", std::tuple{std::string(150'000, 'x')},
                                     test.loop.by_index(sizes));
    }
    test.world.run_for(20s);
    CHECK(std::ranges::count(sizes.events(), 150'000U, &event<std::size_t>::value) == 40);
}

TEST_CASE("half a message does not wait for ever for memory that its own connection holds")
{
    overload_fixture test{{.max_memory = 1 << 20}};
    std::optional<ticket<std::string>> stream;
    test.server.bind("stream", [&](ticket<std::string> out) {
        out.set_capacity(100);
        while (out.emit(std::string(100'000, 'x')) == emitted::accepted) {
        }
        stream = std::move(out);
    });
    test.server.bind("size", [](std::string_view text) { return text.size(); });
    const recorder<std::size_t> sizes;
    const auto send_much = [&](const rpc::client& client) {
        client.async_call<std::size_t>("size", std::tuple{std::string(150'000, 'x')},
                                       test.loop.by_index(sizes));
    };
    const std::vector<rpc::client> clients = test.connect_all(2);
    const token reading = clients[0].async_call<std::string>(
        "stream", std::tuple{},
        test.loop.by_index([](const event<std::string>&) {}, {.timeout = timeout::never()}));
    test.loop.pause(reading);
    test.world.run_for(100ms);
    send_much(clients[0]);
    test.world.run_for(100ms);
    test.loop.cancel(reading); // On the wire, this is behind the large message.

    test.world.run_for(55s);
    REQUIRE(stream);
    CHECK_FALSE(stream->stopped());
    test.world.run_for(15s);
    CHECK(stream->stopped());
    stream.reset();
    send_much(clients[1]);
    test.world.run_for(1s);
    CHECK(std::ranges::count(sizes.events(), 150'000U, &event<std::size_t>::value) == 1);
    test.loop.shutdown();
}

TEST_CASE("arguments that would grow beyond the budget are refused before they are decoded")
{
    // A nil on the wire, and a kibibyte once it is decoded.
    using elements = std::vector<std::optional<std::array<std::int64_t, 127>>>;
    overload_fixture test{{.max_memory = 16 << 20}};
    test.server.bind("count", [](const elements& all) { return all.size(); });
    test.server.bind("count later",
                     [](elements all) -> asio::awaitable<std::size_t> { co_return all.size(); });
    test.server.bind("keep", [&](ticket<int> done, const elements& /*kept*/) {
        test.answer_after(1s, std::move(done), 0);
    });
    const rpc::client client = test.connect();
    const auto error_for = [&](const char* method, std::size_t count) {
        const recorder<std::size_t> seen;
        client.async_call<std::size_t>(method, std::tuple{elements(count)},
                                       test.loop.by_index(seen));
        test.world.run_for(100ms);
        return seen.size() != 0 ? seen.only().error : act::error{};
    };
    const char* const method = GENERATE("count", "count later");
    CHECK(error_for(method, 9000) == errc::bad_arguments);
    CHECK(error_for(method, 100) == act::error{});
    CHECK(error_for("keep", 6000) == act::error{});
    CHECK(error_for(method, 7000) == errc::overloaded);
    test.world.run();
    CHECK(error_for(method, 7000) == act::error{});
    CHECK(test.server.bytes_in_use() < 100'000);
}

TEST_CASE("streams that are not read count against the budget")
{
    overload_fixture test{{.max_memory = 16 << 20}};
    std::vector<ticket<std::string>> streams;
    test.server.bind("stream", [&](ticket<std::string> out) {
        while (out.emit(std::string(300'000, 'x')) == emitted::accepted) {
        }
        streams.push_back(std::move(out));
    });
    const rpc::client client = test.connect();
    for (int count = 0; count < 200; ++count) {
        test.loop.pause(client.async_call<std::string>(
            "stream", std::tuple{}, test.loop.by_index([](const event<std::string>&) {})));
    }
    test.world.run_for(2s);
    CHECK(streams.size() < 16);
}

TEST_CASE("a call that has timed out counts until its ticket is back")
{
    overload_fixture test{{.max_concurrent = 1}};
    std::optional<rpc::client> first = test.connect();
    const rpc::client second = test.connect();
    test.call(*first, "sleep", 1000, 10ms);
    test.world.run_for(GENERATE(5ms, 50ms));
    first.reset();
    test.world.run_for(50ms);
    CHECK(test.time_call(second, "worker").second == errc::overloaded);
    test.world.run_for(1s);
    CHECK_FALSE(test.time_call(second, "worker").second);
}

TEST_CASE("peers cannot take all of max_pending")
{
    overload_fixture test;
    const proactor small{test.world.io(), {.max_pending = 100}};
    rpc::server limited{small};
    const sim::listener listening = test.net.listen("small:7000", limited);
    limited.bind("sleep", [&](ticket<int> done, int milliseconds) {
        test.answer_after(std::max(milliseconds, 1) * 1ms, std::move(done), 0);
    });
    const auto dial = [&] { return rpc::client{test.loop, "small:7000", test.from("front")}; };
    const std::array<rpc::client, 3> clients{dial(), dial(), dial()};
    for (int count = 0; count < 200; ++count) {
        test.call(clients[0], "sleep", 1000, 30s);
        test.call(clients[1], "sleep", 1000, 30s);
    }
    test.world.run_for(10ms);
    CHECK(small.stats().pending > 75);
    CHECK_FALSE(test.time_call(clients[2], "sleep").second);
    test.world.run();
}

TEST_CASE("only a method that has yet to return can refuse a call as overloaded")
{
    overload_fixture test;
    test.server.bind("refuses", [](ticket<int> done, int /*number*/) {
        std::move(done).fail(errc::overloaded);
    });
    test.server.bind("has begun", [&](int /*number*/) -> asio::awaitable<int> {
        co_await asio::post(test.world.io(), asio::use_awaitable);
        throw system_error{errc::overloaded};
    });
    const rpc::client client = test.connect();
    CHECK(test.time_call(client, "refuses").second == errc::overloaded);
    const act::error late = test.time_call(client, "has begun").second;
    CHECK(late == errc::failed);
    CHECK_THAT(late.message(), contains("the method ran, but"));
}

TEST_CASE("the metrics count what was shed, and the bytes in use")
{
    overload_fixture test{{.max_concurrent = 100}};
    const inspector watching{test.loop, {.metrics = true}};
    const rpc::client client = test.connect();
    for (int count = 0; count < 130; ++count) {
        test.call(client, "sleep", 1000, 30s);
    }
    test.world.run_for(100ms);
    const metrics counted = watching.metrics();
    CHECK(counted.by_label.at("serve sleep").outcomes.at(errc::overloaded) == 30);
    CHECK_THAT(to_prometheus(counted), contains("\nact_shed_calls_total 30\n"));
    CHECK(counted.bytes_in_use > 30'000);
    CHECK(counted.bytes_in_use == test.server.bytes_in_use());
    test.world.run();
}

} // namespace act::test
