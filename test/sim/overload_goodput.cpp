// What is shed under overload, and what is not, in virtual time.

#include "overload_fixture.hpp"

#include <deque>
#include <functional>
#include <optional>
#include <utility>

namespace act::test {

TEST_CASE("goodput stays near capacity, and a call that is refused has not run", "[sweep]")
{
    const std::string method =
        GENERATE("at once", "ticket", "worker", "later on the loop", "coroutine");
    const double load = GENERATE(1.1, 2.0, 10.0);
    const int connections = GENERATE(1, 50);
    CAPTURE(method, load, connections);
    constexpr auto length = 3s;
    overload_fixture test{{}, 2ms};
    test.offer(test.connect_all(connections), method, load, length, 200ms);

    const auto capacity = static_cast<std::size_t>(length / test.cost);
    CHECK(100 * test.count(success) >= 90 * capacity);
    CHECK(test.count(errc::overloaded) > test.count(errc::timed_out));
    CHECK(test.loop.stats().shed >= test.count(errc::overloaded));
    CHECK(std::ranges::none_of(test.outcomes[errc::overloaded],
                               [&](int number) { return test.started.contains(number); }));
}

TEST_CASE("goodput stays near capacity for a method that waits, and then computes", "[sweep]")
{
    // After a long wait the loop learns late how much it has taken on, and idles at times.
    const auto [wait, least_percent] = GENERATE(table<clock::duration, std::size_t>(
        {{300us, 90}, {600us, 90}, {1ms, 90}, {3ms, 85}, {10ms, 70}}));
    const clock::duration cost = GENERATE(1ms, 2ms);
    CAPTURE(wait.count(), cost.count());
    overload_fixture test{{}, cost};
    test.wait_before_computing = wait;
    test.offer(test.connect_all(2), "later on the loop", 2, 1500ms, 200ms);
    CHECK(100 * test.count(success) >= least_percent * static_cast<std::size_t>(1500ms / cost));
}

TEST_CASE("goodput stays near capacity when only a few calls fit in a deadline")
{
    const std::string method = GENERATE("at once", "worker");
    const clock::duration cost = GENERATE(15ms, 40ms);
    const double load = GENERATE(1.2, 5.0);
    CAPTURE(method, cost.count(), load);
    overload_fixture test{{}, cost};
    test.offer(test.connect_all(2), method, load, 1000 * cost, 200ms);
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
    test.offer(test.connect_all(2), "pool", load, 1000 * test.cost + 1s, 200ms);
    CHECK(test.count(success) >= static_cast<std::size_t>(9 * (1000 + (1s / test.cost)) / 10));
}

TEST_CASE("below capacity nothing is shed, even right after an overload")
{
    const std::string method =
        GENERATE("at once", "ticket", "worker", "later on the loop", "coroutine");
    CAPTURE(method);
    overload_fixture test;
    const std::vector<rpc::client> clients = test.connect_all(3);
    test.offer(clients, method, 5, 500ms, 200ms);
    test.world.run_for(200ms);
    test.outcomes.clear();

    test.offer(clients, method, 0.9, 900ms, 200ms);
    CHECK(test.outcomes.size() == 1);
    test.outcomes.clear();
    constexpr int burst = 170;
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
    const std::vector<rpc::client> clients = test.connect_all(1);
    test.offer(clients, "worker", 0.5, 200ms, 500ms);
    CHECK(test.count(errc::overloaded) == 0);
}

} // namespace act::test
