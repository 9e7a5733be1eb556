#include "support/child_process.hpp"
#include "support/threads.hpp"
#include "topic/listener.hpp"

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <iostream>

namespace act::test {

TEST_CASE_METHOD(topic_fixture, "a thread group runs callbacks on its own named, pinned thread")
{
    const auto core = static_cast<std::size_t>(sched_getcpu());
    std::array<char, 16> name{};
    cpu_set_t allowed{};
    act::error end;
    thread_group sensors{"sensors", {.core = core}};
    const subscriber<int> source{sensors.loop(), bus, "numbers"};
    sensors.call([&] {
        source.async_subscribe(sensors.loop().by_index([&](event<message<int>> got) {
            pthread_getname_np(pthread_self(), name.data(), name.size());
            sched_getaffinity(0, sizeof allowed, &allowed);
            end = got.error;
            sensors.shutdown();
        }));
    });
    CHECK(!sensors.wait_for_shutdown(std::chrono::milliseconds{1}));
    publish_range(numbers, 1, 1);
    REQUIRE(sensors.wait_for_shutdown(patience));
    CHECK(std::string{name.data()} == "sensors");
    CHECK(CPU_COUNT(&allowed) == 1);
    CHECK(CPU_ISSET(core, &allowed));
    CHECK(end == errc::shut_down);
    CHECK_THROWS_AS(sensors.call([] {}), asio_system_error);
    CHECK_THROWS_AS(sensors.spin_once(), std::logic_error);
    CHECK_THROWS_WITH(thread_group("far", {.core = 100'000}), contains("cannot pin 'far'"));
}

TEST_CASE_METHOD(topic_fixture, "a thread group with no thread runs callbacks only when spun")
{
    thread_group manual{"manual", {.driver = driven_by::spin_once}};
    const topic_listener<int> heard{manual.loop(), bus, "numbers"};
    publish_range(numbers, 1, 2);
    CHECK(heard.seen.size() == 0);
    CHECK(manual.spin_once());
    CHECK(heard.numbers() == numbers_and_gaps{{1, 0}, {2, 0}});
    CHECK(!manual.wait_for_shutdown(std::chrono::milliseconds{1}));
    manual.shutdown();
    CHECK(manual.wait_for_shutdown());
    CHECK(heard.end().error == errc::shut_down);
    CHECK(!manual.spin_once());
}

TEST_CASE_METHOD(topic_fixture,
                 "a callback's exception shuts its group down and reaches the waiter")
{
    thread_group failing{"failing"};
    failing.call([&] {
        subscriber<int>{failing.loop(), bus, "numbers"}.async_subscribe(
            failing.loop().by_index([](event<message<int>> got) {
                throw std::runtime_error{got.more ? "first" : "second"};
            }));
    });
    publish_range(numbers, 1, 1);
    CHECK_THROWS_WITH(failing.wait_for_shutdown(patience), "first");
    CHECK(numbers.subscribers() == 0);
}

TEST_CASE_METHOD(topic_fixture,
                 "a thread group's destructor calls nothing, and its handles outlive it")
{
    std::optional<subscriber<int>> outliving;
    const auto handler_alive = std::make_shared<int>();
    int calls = 0;
    {
        thread_group brief{"brief",
                           {.driver = GENERATE(driven_by::own_thread, driven_by::spin_once)}};
        outliving.emplace(brief.loop(), bus, "numbers");
        brief.call([&] {
            outliving->async_subscribe(
                brief.loop().by_index([&calls, handler_alive](event<message<int>>) { ++calls; }));
        });
    }
    CHECK(calls == 0);
    CHECK(handler_alive.use_count() == 1);
    CHECK(numbers.subscribers() == 0);
    outliving.reset();
}

TEST_CASE_METHOD(topic_fixture, "a callback may destroy its own thread group")
{
    const driven_by driver = GENERATE(driven_by::own_thread, driven_by::spin_once);
    const std::size_t before = open_descriptors(); // Its thread closes the last of them.
    auto owned = std::make_unique<thread_group>("owned", thread_group_options{.driver = driver});
    std::atomic<int> calls = 0;
    owned->call([&] {
        subscriber<int>{owned->loop(), bus, "numbers"}.async_subscribe(
            owned->loop().by_index([&](event<message<int>>) {
                owned.reset();
                ++calls;
            }));
    });
    publish_range(numbers, 1, 2);
    if (driver == driven_by::spin_once) {
        CHECK(owned->wait_for_shutdown(patience));
    }
    run_until(
        [&] { return calls != 0 && numbers.subscribers() == 0 && open_descriptors() == before; });
    CHECK(calls == 1);
}

TEST_CASE_METHOD(topic_fixture, "an inherited thread group refuses, and holds up no publisher")
{
    std::optional<thread_group> worker{std::in_place, "worker"};
    const subscriber<int> source{worker->loop(), bus, "numbers", {.queue_size = 1}};
    worker->call(
        [&] { source.async_subscribe(worker->loop().by_index([](event<message<int>>) {})); });
    run_until(other_threads_sleep);

    const process_result child = run_forked([&] {
        try {
            worker->call([] {});
        } catch (const asio_system_error& refusal) {
            std::cerr << refusal.what() << '\n';
        }
        std::cerr << (numbers.publish(1) ? "" : numbers.publish(2).message());
        io.notify_fork(asio::io_context::fork_child);
        numbers.async_publish(loop, 3, loop.by_index([](const event<void>& done) {
            std::cerr << "\nlater, " << done.error.message();
        }));
        io.restart();
        io.run();
        worker->shutdown();
        worker.reset();
    });
    CHECK(child.exit_code == 0);
    CHECK_THAT(child.err, contains("act: this thread_group was made before a fork"));
    CHECK_THAT(child.err, contains("\nact: this topic was made before a fork"));
    CHECK_THAT(child.err, contains("later, act: this topic was made before a fork"));
    CHECK(worker->call([] { return 1; }) == 1);
}

} // namespace act::test
