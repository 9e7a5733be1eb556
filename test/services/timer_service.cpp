#include <act/services/timer_service.hpp>

#include "support/fixture.hpp"

#include <asio/use_future.hpp>

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <thread>

namespace act::test {
namespace {

using namespace std::chrono_literals;

struct timer_fixture : loop_fixture {
    using wait_handler = std::function<void(event<void>)>;
    using tick_handler = std::function<void(event<std::uint64_t>)>;

    token wait(timeout delay, wait_handler handler, const options& chosen = {})
    {
        return timers->async_wait(delay, loop.by_index(std::move(handler), chosen));
    }

    token every(timeout period, tick_handler handler, const options& chosen = {})
    {
        return timers->async_every(period, loop.by_index(std::move(handler), chosen));
    }

    recorder<void> waits;
    recorder<std::uint64_t> ticks;
    std::optional<timer_service> timers{loop};
};

TEST_CASE_METHOD(timer_fixture, "timers: each fires once, and none early")
{
    const time_point start = loop.now();
    std::vector<time_point> fired;
    for (const auto delay : {9ms, 3ms, 0ms, 6ms}) {
        const wait_handler check = [&, due = start + delay](event<void> done) {
            CHECK_FALSE(done.error);
            CHECK(loop.now() >= due);
            fired.push_back(due);
        };
        timers->async_wait_until(start + delay, loop.by_index(check));
    }
    run();
    CHECK(fired.size() == 4);
}

TEST_CASE_METHOD(timer_fixture, "timers: extreme delays saturate")
{
    wait(-1h, waits);
    wait(std::chrono::hours::max(), waits, {.timeout = 3ms});
    wait(std::chrono::milliseconds{1LL << 31}, waits, {.timeout = 3ms});
    every(std::chrono::hours::max(), ticks, {.timeout = 3ms});
    CHECK(waits.size() == 0);
    run();
    CHECK_FALSE(waits.events().at(0).error);
    CHECK(waits.events().at(1).error == errc::timed_out);
    CHECK(waits.events().at(2).error == errc::timed_out);
    CHECK(ticks.only().error == errc::timed_out);
}

TEST_CASE_METHOD(timer_fixture, "timers: of two that are due and cancel each other, one fires")
{
    const auto delay = GENERATE(0ms, 1ms);
    std::array<token, 2> tokens;
    for (const std::size_t self : {0U, 1U}) {
        tokens.at(self) = wait(delay, [&, self](event<void> done) {
            waits(done);
            loop.cancel(tokens.at(1 - self));
        });
    }
    std::this_thread::sleep_until(loop.now() + delay + 1ms);
    run();
    CHECK_FALSE(waits.events().at(0).error);
    CHECK(waits.events().at(1).error == errc::cancelled);
}

TEST_CASE_METHOD(timer_fixture, "timers: no tick follows a cancel from the same turn")
{
    std::array<token, 2> tokens;
    for (token& each : tokens) {
        each = every(1ms, [&](event<std::uint64_t> tick) {
            ticks(tick);
            loop.cancel(tokens[0]);
            loop.cancel(tokens[1]);
        });
    }
    std::this_thread::sleep_until(loop.now() + 2ms);
    run();
    CHECK(ticks.size() == 3);
    CHECK(std::ranges::count(ticks.events(), true, &event<std::uint64_t>::more) == 1);
}

TEST_CASE_METHOD(timer_fixture, "timers: a slow handler gets merged ticks that do not drift")
{
    constexpr auto period = 2ms;
    const time_point before = loop.now();
    time_point after;
    time_point last_return;
    std::int64_t periods = 0;
    every(period, [&](event<std::uint64_t> tick) {
        ticks(tick);
        if (!tick.more) {
            return;
        }
        periods += static_cast<std::int64_t>(tick.value);
        CHECK(periods <= (loop.now() - before) / period);
        CHECK(periods >= (last_return - after) / period);
        std::this_thread::sleep_for(5ms);
        last_return = loop.now();
        if (ticks.size() == 10) {
            loop.cancel(tick.token);
        }
    });
    last_return = after = loop.now();
    run();
    CHECK(ticks.size() == 11);
    CHECK(ticks.events().back().error == errc::cancelled);
}

TEST_CASE_METHOD(timer_fixture, "timers: ticks do not pile up during a pause")
{
    const token ticking = every(1ms, ticks);
    const time_point start = loop.now();
    loop.pause(ticking);
    run_until([&] { return loop.now() > start + 20ms; });
    CHECK(ticks.size() == 0);
    loop.resume(ticking);
    run_until([&] { return ticks.size() >= 2; });
    CHECK(ticks.events()[0].value + ticks.events()[1].value >= 20);
}

TEST_CASE_METHOD(timer_fixture, "timers: a period of zero is refused")
{
    every(0ms, ticks);
    run();
    CHECK(ticks.only().error == errc::bad_arguments);
}

TEST_CASE_METHOD(timer_fixture, "timers: work with pointer tokens and futures")
{
    operation<void> record{waits};
    timers->async_wait(1h, loop.by_pointer(record));
    auto first_tick = timers->async_every(1ms, asio::use_future);
    CHECK(record.cancel());
    run();
    CHECK(waits.only().error == errc::cancelled);
    CHECK(first_tick.get() >= 1);
}

TEST_CASE_METHOD(timer_fixture, "timers: shutdown and destruction end every timer")
{
    wait(1h, waits);
    every(1h, ticks);
    errc expected = errc::cancelled;
    SECTION("shutdown")
    {
        expected = errc::shut_down;
        loop.shutdown();
    }
    SECTION("destruction in a tick")
    {
        every(1ms, [&](event<std::uint64_t>) { timers.reset(); });
    }
    run();
    CHECK(waits.only().error == expected);
    CHECK(ticks.only().error == expected);
}

TEST_CASE_METHOD(timer_fixture, "timers: no handler outlives its group or its proactor")
{
    std::optional<proactor> doomed{std::in_place, io};
    std::optional<group> owner{std::in_place, *doomed};
    timer_service theirs{*doomed};
    theirs.async_wait(1ms, doomed->by_index(wait_handler{waits}, {.group = *owner}));
    theirs.async_every(1ms, doomed->by_index(tick_handler{ticks}, {.group = *owner}));
    GENERATE(false, true) ? doomed.reset() : owner.reset();
    run();
    CHECK(waits.size() + ticks.size() == 0);
}

} // namespace
} // namespace act::test
