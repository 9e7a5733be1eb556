#include "core/deadline_wheel.hpp"
#include "manual_loop.hpp"

#include <deque>
#include <random>
#include <set>

namespace act::test {

TEST_CASE("a timeout rounds up and saturates")
{
    using std::chrono::duration;
    CHECK(timeout{std::chrono::hours::max()} == timeout::never());
    CHECK(timeout{duration<std::uint64_t>::max()} == timeout::never());
    CHECK(timeout{duration<double>{1e300}} == timeout::never());
    CHECK(timeout{std::chrono::hours::min()} == timeout{0s});
    CHECK(timeout{-1ns}.is_finite());
    CHECK(timeout{duration<int, std::pico>{1}}.duration() == 1ns);
    CHECK(timeout{std::chrono::milliseconds{1LL << 31}}.duration().count() == 1'000'000LL << 31);
    CHECK_FALSE(timeout{}.is_set());
    CHECK(timeout::never().is_set());
    CHECK_FALSE(timeout::never().is_finite());
    CHECK(timeout{2h}.after(time_point::max() - 1h) == time_point::max());
}

TEST_CASE_METHOD(manual_loop, "a deadline is never early, and at most a tick late")
{
    const clock::duration length =
        GENERATE(as<clock::duration>{}, 1ns, 1ms, 1h, std::chrono::milliseconds{1LL << 31});
    call started{loop, GENERATE(by::index, by::pointer), {.timeout = length}};
    started.obey();
    pass(length - 1ns);
    CHECK(started.work.time_left() == timeout{1ns});
    CHECK(started.size() == 0);
    pass(tick);
    CHECK(started.only().error == errc::timed_out);
    CHECK(started.heard == std::vector<std::error_code>{errc::timed_out});
    CHECK(loop.stats().timed_out == 1);
}

TEST_CASE_METHOD(manual_loop, "a past deadline fires in the next turn, and a huge one never")
{
    const call zero{loop, by::index, {.timeout = 0s}};
    const call negative{loop, by::index, {.timeout = -1h}};
    call huge{loop, by::index, {.timeout = std::chrono::hours::max()}};
    call nearly{loop, by::index, {.timeout = std::chrono::years{291}}};
    loop.run_turn();
    CHECK(zero.only().error == errc::timed_out);
    CHECK(negative.only().error == errc::timed_out);
    pass(std::chrono::years{200});
    call overflowing{loop, by::index, {.timeout = std::chrono::years{200}}};
    pass(std::chrono::years{50});
    for (call* each : {&huge, &nearly, &overflowing}) {
        each->complete(1);
        run();
        CHECK_FALSE(each->only().error);
    }
}

TEST_CASE_METHOD(manual_loop, "a deadline set late in a long handler, or in a burst, is not early")
{
    std::deque<call> calls;
    act_from(GENERATE(false, true), [&] {
        outside.time += 1h;
        for (int count = 0; count < 100; ++count) {
            calls.emplace_back(loop, by::index, options{.timeout = 1s});
        }
    });
    pass(1s - 1ns);
    CHECK(loop.stats().timed_out == 0);
    pass(tick);
    CHECK(loop.stats().timed_out == 100);
}

TEST_CASE_METHOD(manual_loop, "a service's default deadline applies only where none was given")
{
    call unset{loop, by::index};
    call longer{loop, by::index, {.timeout = 1h}};
    call never{loop, by::index, {.timeout = timeout::never()}};
    for (call* each : {&unset, &longer, &never}) {
        each->work.default_timeout(1s);
    }
    pass(2s);
    CHECK(unset.only().error == errc::timed_out);
    CHECK(loop.stats().pending == 2);
    loop.shutdown();
    run();
}

TEST_CASE("the wheel agrees with a sorted map")
{
    std::mt19937_64 random{GENERATE(1U, 2U, 3U)};
    const auto any_scale = [&](unsigned bits) {
        const std::uint64_t bound = std::uint64_t{2} << (random() % bits);
        return clock::duration{static_cast<clock::rep>(random() % bound)};
    };
    detail::deadline_wheel wheel;
    std::deque<detail::task> tasks(200);
    std::set<std::pair<clock::duration, detail::task*>> sorted;
    clock::duration now = 1h;

    for (int step = 0; step < 5000; ++step) {
        detail::task& chosen = tasks[random() % tasks.size()];
        sorted.erase({chosen.deadline, &chosen});
        chosen.unlink();
        if (random() % 4 != 0) {
            chosen.deadline = now + any_scale(61) - tick;
            wheel.insert(chosen);
            sorted.emplace(chosen.deadline, &chosen);
        }
        now += any_scale(52);
        detail::task_list due;
        wheel.advance(time_point{now}, due);
        while (!due.empty()) {
            detail::task& fired = due.pop_front();
            REQUIRE(fired.deadline <= now);
            REQUIRE(sorted.erase({fired.deadline, &fired}) == 1);
        }
        const std::optional<time_point> next = wheel.next_advance();
        REQUIRE(next.has_value() == !sorted.empty());
        if (next) {
            REQUIRE(next->time_since_epoch() > now);
            REQUIRE(next->time_since_epoch() < sorted.begin()->first + tick);
        }
    }
}

TEST_CASE_METHOD(manual_loop, "more deadlines than one turn can take all fire")
{
    constexpr std::size_t count = 20'000;
    const recorder<int> seen;
    for (std::size_t index = 0; index < count; ++index) {
        static_cast<void>(loop.start<int>(seen, {.timeout = 1s}).release());
    }
    pass(2s);
    CHECK(loop.stats().timed_out == count);
}

TEST_CASE_METHOD(manual_loop, "an alarm runs once for its last setting, and is not an operation")
{
    int rings = 0;
    alarm bell{loop, [&] { ++rings; }};
    bell.after(1s);
    bell.after(1h);
    pass(1h - 1ns);
    CHECK(rings == 0);
    pass(tick);
    CHECK(rings == 1);
    CHECK_FALSE(bell.is_set());

    bell.after(1s);
    bell.cancel();
    alarm{loop, [&] { ++rings; }}.at_end_of_turn();
    pass(1h);
    CHECK(rings == 1);
    CHECK(loop.stats().started == 0);
}

TEST_CASE_METHOD(manual_loop, "alarms for the end of a turn and for shutdown follow the handlers")
{
    call answered{loop, by::index};
    const call waiting{loop, by::index};
    std::vector<std::uint64_t> finished;
    alarm bell{loop, [&] { finished.push_back(loop.stats().finished); }};
    bell.at_end_of_turn();
    answered.complete(1);
    run();
    bell.at_shutdown();
    run();
    loop.shutdown();
    run();
    bell.at_shutdown();
    run();
    CHECK(finished == std::vector<std::uint64_t>{1, 2, 2});
}

} // namespace act::test
