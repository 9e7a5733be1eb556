#include "sim_fixture.hpp"
#include "support/child_process.hpp"

#include <act/inspect.hpp>
#include <act/topic.hpp>

#include <asio/post.hpp>
#include <asio/strand.hpp>
#include <asio/use_awaitable.hpp>

#include <csignal>
#include <functional>
#include <optional>
#include <set>
#include <stdexcept>
#include <vector>

namespace act::test {
namespace {

asio::awaitable<int> sleep_for_hours(timer_service& timers, int hours)
{
    for (int slept = 0; slept < hours; ++slept) {
        co_await timers.async_wait(1h, asio::use_awaitable);
    }
    if (hours == 0) {
        throw std::domain_error{"no sleep"};
    }
    co_return hours;
}

} // namespace

TEST_CASE("a deadline passes in virtual time, and not early")
{
    sim_fixture test;
    recorder<int> seen;
    const ticket<int> held = test.loop.start<int>(seen, {.timeout = 1h});

    test.world.run_for(1h - 1ns);
    CHECK(seen.size() == 0);
    CHECK(test.world.elapsed() == 1h - 1ns);
    CHECK(test.loop.now() == test.world.now());

    test.world.run();
    CHECK(seen.only().error == errc::timed_out);
    CHECK(test.world.elapsed() < 1h + 100us);
}

TEST_CASE("a run ends when nothing more can happen")
{
    sim_fixture test;
    recorder<int> seen;
    const ticket<int> stuck = test.loop.start<int>(seen);
    test.loop.start<int>(seen, {.timeout = 1h}).complete(1);

    CHECK_FALSE(test.world.run_until([&] { return seen.size() == 2; }));
    CHECK(test.loop.stats().pending == 1);
    CHECK(test.world.elapsed() == 0s);
}

TEST_CASE("actions run by time and then in order, and an exception loses none")
{
    sim::world world{1};
    std::vector<int> order;
    world.after(2s, [&] { order.push_back(3); });
    world.after(1s, [&] { order.push_back(1); });
    world.after(1s, [] { throw std::domain_error{"between"}; });
    world.after(1s, [&] { order.push_back(2); });
    world.after(timeout::never(), [&] { order.push_back(4); });

    CHECK_THROWS_AS(world.run(), std::domain_error);
    CHECK_FALSE(world.run_until([&] { return order.size() == 3; }, 999ms));
    world.run();
    CHECK(order == std::vector{1, 2, 3});
    CHECK(world.elapsed() == 2s);
}

TEST_CASE("a world runs a coroutine to its result, also for a proactor on a strand")
{
    sim::world world{1};
    const proactor loop{asio::make_strand(world.io())};
    timer_service timers{loop};

    CHECK(world.run(sleep_for_hours(timers, 24)) == 24);
    CHECK(world.elapsed() >= 24h);
    CHECK_THROWS_AS(world.run(sleep_for_hours(timers, 0)), std::domain_error);
    CHECK_THROWS_WITH(world.run(sleep_for_hours(timers, 2), 1h), contains("still waiting"));
}

TEST_CASE("work that restarts itself does not stop the clock")
{
    sim_fixture test;
    recorder<int> seen;
    const ticket<int> held = test.loop.start<int>(seen, {.timeout = 2ms});
    const bool by_post = GENERATE(true, false);
    std::function<void()> spin = [&] {
        if (seen.size() == 0) {
            by_post ? asio::post(test.world.io(), spin) : test.world.after(0s, spin);
        }
    };
    spin();

    test.world.run_for(1ms);
    CHECK(seen.size() == 0);
    test.world.run();
    CHECK(seen.only().error == errc::timed_out);
}

TEST_CASE("lateness delays a deadline by a bounded amount that the seed chooses")
{
    std::set<clock::duration> ends;
    for (std::uint64_t seed = 0; seed < 10; ++seed) {
        sim::world world{seed, {.lateness = 50ms}};
        const proactor loop{world.io()};
        const ticket<int> held = loop.start<int>(recorder<int>{}, {.timeout = 1s});
        world.run();
        CHECK(world.elapsed() >= 1s);
        CHECK(world.elapsed() < 1051ms);
        ends.insert(world.elapsed());
    }
    CHECK(ends.size() == 10);
}

TEST_CASE("a reference and a message expire in virtual time")
{
    sim_fixture test;
    registry references{test.loop};
    const registration object = references.add<int>("object", recorder<int>{});
    const reference first = references.issue("object", "", {.timeout = 1h});
    const reference second = references.issue("object", "", {.timeout = 1h});

    bus topics;
    const topic<int> numbers = topics.open<int>("numbers");
    const subscriber<int> reader{test.loop, topics, "numbers", {.time_to_live = 1h}};
    const token reading = reader.async_subscribe(test.loop.by_index(recorder<message<int>>{}));
    test.loop.pause(reading);
    CHECK_FALSE(numbers.try_publish(1));

    test.world.run_for(59min);
    CHECK_FALSE(references.complete(first.text(), 1));
    CHECK_FALSE(numbers.try_publish(2));

    test.world.run_for(1min);
    CHECK(references.complete(second.text(), 1) == errc::expired);
    numbers.close();
    test.loop.resume(reading);
    test.world.run();
    CHECK(reader.stats().expired == 1);
    CHECK(reader.stats().received == 1);
}

TEST_CASE("a world can be destroyed with everything under way")
{
    const auto alive = std::make_shared<int>();
    const auto length = GENERATE(0us, 500us, 1500us, 3000us, 9000us);
    {
        sim::world world{1};
        sim::network net{world};
        const proactor loop{world.io()};
        sim::faulty_service service{world, loop, {.min_delay = 1s, .max_delay = 2s}};
        rpc::server server{loop};
        server.bind("slow", [&, alive](ticket<int> call) { service.complete(std::move(call), 1); });
        const sim::listener listening = net.listen("back:1", server);
        const rpc::client client{
            loop, "back:1", {.channel = {.connector = net.connector("front")}}};
        client.async_call<int>("slow", std::tuple{}, loop.by_index([alive](event<int>) {}));
        world.after(1h, [alive, handle = initiator{loop}] {});
        world.run_for(length);
    }
    CHECK(alive.use_count() == 1);
}

TEST_CASE("a world that is destroyed too soon says so")
{
    const std::string user =
        GENERATE(as<std::string>{}, "proactor", "network", "transport", "service");
    const process_result ended = run_forked([&] {
        std::shared_ptr<void> kept;
        sim::world world{1};
        if (user == "proactor") {
            kept = std::make_shared<proactor>(world.io());
        } else if (user == "network") {
            kept = std::make_shared<sim::network>(world);
        } else if (user == "transport") {
            kept = sim::network{world}.connect("front", "back:1");
        } else {
            kept = std::make_shared<sim::faulty_service>(world, proactor{world.io()});
        }
    });
    CHECK(ended.signal == SIGABRT);
    CHECK_THAT(ended.err, contains("act: ") && contains("declare the world first"));
}

TEST_CASE("settings that make no sense are refused by name")
{
    sim_fixture test;
    CHECK_THROWS_WITH(test.net.set_faults({.split = 1.5}), contains("split"));
    CHECK_THROWS_WITH(test.net.set_faults({.min_delay = 1s}), contains("min_delay"));
    CHECK_THROWS_WITH(test.net.set_faults({.max_delay = timeout::never()}), contains("max_delay"));
    CHECK_THROWS_WITH(test.net.set_faults({.buffer = 0}), contains("buffer"));
    CHECK_THROWS_WITH(sim::faulty_service(test.world, test.loop, {.lose = -1}), contains("lose"));
    CHECK_THROWS_WITH(sim::world(1, {.lateness = {}}), contains("lateness"));
    CHECK_THROWS_AS(test.world.random().below(0), std::invalid_argument);
    CHECK_THROWS_AS(test.world.random().between(2s, 1s), std::invalid_argument);
}

TEST_CASE("a trace and a watch take none of a world's choices")
{
    const auto next_choice = [](bool is_inspected) {
        sim::world world{7};
        const proactor loop{world.io()};
        std::optional<inspector> inspected;
        std::size_t overdue = 0;
        if (is_inspected) {
            inspected.emplace(loop, inspector_options{.trace_capacity = 10});
            inspected->watch(1s, [&](const pending_list& found) { overdue += found.total; });
        }
        const ticket<void> held = loop.start<void>(recorder<void>{}, {.timeout = 1min});
        world.run();
        CHECK(overdue == (is_inspected ? 1U : 0U));
        return world.random().bits();
    };
    CHECK(next_choice(true) == next_choice(false));
}

} // namespace act::test
