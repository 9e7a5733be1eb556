#include "topic/listener.hpp"

#include <pthread.h>
#include <sched.h>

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
    CHECK_THROWS_AS(sensors.call([] {}), std::system_error);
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

} // namespace act::test
