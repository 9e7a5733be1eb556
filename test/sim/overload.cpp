// Goodput, fairness and limits, in virtual time.

#include "overload_fixture.hpp"

#include <act/inspect.hpp>

#include <deque>
#include <functional>
#include <optional>
#include <utility>

namespace act::test {
namespace {

constexpr errc success{};

std::vector<rpc::client> connect_all(overload_fixture& test, int count)
{
    std::vector<rpc::client> clients;
    clients.reserve(static_cast<std::size_t>(count));
    for (int made = 0; made < count; ++made) {
        clients.push_back(test.connect());
    }
    return clients;
}

/// The loop idles while each small batch of such calls waits for its timers.
std::size_t least_percent(const std::string& method)
{
    return method == "later on the loop" ? 80 : 90;
}

} // namespace

TEST_CASE("goodput stays near capacity, and a call that is refused has not run", "[sweep]")
{
    const std::string method =
        GENERATE("at once", "ticket", "worker", "later on the loop", "coroutine");
    const double load = GENERATE(1.1, 2.0, 10.0);
    const int connections = GENERATE(1, 50);
    CAPTURE(method, load, connections);
    constexpr auto length = 3s;
    overload_fixture test{{}, 2ms};
    test.offer(connect_all(test, connections), method, load, length, 200ms);

    const auto capacity = static_cast<std::size_t>(length / test.cost);
    CHECK(100 * test.count(success) >= least_percent(method) * capacity);
    CHECK(test.count(errc::overloaded) > test.count(errc::timed_out));
    CHECK(test.loop.stats().shed >= test.count(errc::overloaded));
    CHECK(std::ranges::none_of(test.outcomes[errc::overloaded],
                               [&](int number) { return test.started.contains(number); }));
}

TEST_CASE("goodput stays near capacity when only a few calls fit in a deadline")
{
    const std::string method = GENERATE("at once", "worker");
    const clock::duration cost = GENERATE(15ms, 40ms);
    const double load = GENERATE(1.2, 5.0);
    CAPTURE(method, cost.count(), load);
    overload_fixture test{{}, cost};
    test.offer(connect_all(test, 2), method, load, 1000 * cost, 200ms);
    CHECK(test.count(success) >= 900);
}

TEST_CASE("goodput stays near capacity on several workers, whose latencies are uneven", "[sweep]")
{
    const int workers = GENERATE(2, 8);
    const clock::duration each = GENERATE(5ms, 20ms, 60ms);
    const double load = GENERATE(1.2, 3.0, 10.0);
    const bool holds = GENERATE(true, false);
    CAPTURE(workers, each.count(), load, holds);
    overload_fixture test{{}, each / workers};
    std::deque<ticket<int>> queue;
    int idle = workers;
    // As a thread pool does, it skips the calls that have ended, and finishes those it has begun.
    const std::function<void()> work = [&] {
        std::erase_if(queue, [](const ticket<int>& job) { return job.stopped(); });
        for (; idle != 0 && !queue.empty(); --idle, queue.pop_front()) {
            if (holds) {
                queue.front().hold();
            }
            const clock::duration length =
                test.world.random().between(each * 19 / 20, each * 21 / 20);
            test.world.after(length, [&, job = std::move(queue.front())]() mutable {
                std::move(job).complete(0);
                ++idle;
                work();
            });
        }
    };
    test.server.bind("pool", [&](ticket<int> job, int /*number*/) {
        queue.push_back(std::move(job));
        work();
    });
    test.offer(connect_all(test, 2), "pool", load, 1000 * test.cost + 1s, 200ms);
    CHECK(test.count(success) >= static_cast<std::size_t>(9 * (1000 + (1s / test.cost)) / 10));
}

TEST_CASE("below capacity nothing is shed, even right after an overload")
{
    const std::string method =
        GENERATE("at once", "ticket", "worker", "later on the loop", "coroutine");
    CAPTURE(method);
    overload_fixture test;
    const std::vector<rpc::client> clients = connect_all(test, 3);
    test.offer(clients, method, 5, 500ms, 200ms);
    test.world.run_for(200ms);
    test.outcomes.clear();

    const std::size_t percent = least_percent(method);
    test.offer(clients, method, static_cast<double>(percent) / 100, 900ms, 200ms);
    CHECK(test.outcomes.size() == 1);
    test.outcomes.clear();
    const int burst = percent == 90 ? 170 : 130;
    for (int number = 0; number < burst; ++number) {
        test.call(clients.front(), method, number, 200ms);
    }
    test.world.run();
    CHECK(std::cmp_equal(test.count(success), burst));
}

TEST_CASE("a method that is slow, or whose calls time out, is not taken for a queue")
{
    overload_fixture test;
    const rpc::client client = test.connect();
    const auto offer = [&](int calls, clock::duration gap, auto milliseconds) {
        for (int number = 0; number < calls; ++number) {
            test.world.after(number * gap, [&, time = milliseconds()] {
                test.call(client, "sleep", time, 200ms);
            });
        }
        test.world.run_for(calls * gap);
    };
    const auto up_to = [&](int most) {
        return [&test, most] {
            return static_cast<int>(test.world.random().bits() % 1000) * most / 1000;
        };
    };
    offer(300, 1ms, [] { return 1; });
    offer(600, 1ms, [] { return 170; });
    offer(3000, 100us, [] { return 170; });
    offer(1000, 5ms, up_to(60));
    offer(2000, 0us, up_to(60));
    offer(2000, 1ms, up_to(400));
    offer(500, 1ms, [] { return 1; });
    offer(500, 1ms, [] { return 5000; });
    offer(500, 1ms, [] { return 1; });
    CHECK(test.count(errc::overloaded) == 0);

    // Latencies that rise until all calls miss do look like a queue, but only while they last.
    offer(1000, 1ms, [next = 0]() mutable { return ++next / 3; });
    offer(500, 1ms, [] { return 5000; });
    offer(600, 1ms, [] { return 1; });
    test.outcomes.clear();
    offer(500, 1ms, [] { return 1; });
    CHECK(test.count(errc::overloaded) == 0);
}

TEST_CASE("a polite client does not wait behind a flood")
{
    const std::string method = GENERATE("at once", "ticket", "coroutine", "later on the loop");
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
    test.server.bind("shared", [&](ticket<int> done, int number) {
        test.worker_free = std::max(test.worker_free, test.world.now()) + test.cost;
        const bool passes = takes_turns && number < 0;
        test.answer_after(passes ? 2 * test.cost : test.worker_free - test.world.now(),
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
    const std::vector<rpc::client> clients = connect_all(test, 2);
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
    const std::vector<rpc::client> clients = connect_all(test, 2);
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
    const std::vector<rpc::client> clients = connect_all(test, 40);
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
    const std::vector<rpc::client> clients = connect_all(test, 2);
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

TEST_CASE("a server whose flood has gone sheds nothing")
{
    overload_fixture test;
    std::optional<rpc::client> flood = test.connect();
    for (int number = 0; number < 2000; ++number) {
        test.call(*flood, "worker", number, 30s);
    }
    test.world.run_for(700ms);
    flood.reset();
    test.world.run_for(3s);
    const std::vector<rpc::client> clients = connect_all(test, 1);
    test.offer(clients, "worker", 0.5, 200ms, 500ms);
    CHECK(test.count(errc::overloaded) == 0);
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
