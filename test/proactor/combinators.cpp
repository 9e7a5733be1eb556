#include "support/fixture.hpp"

#include <asio/co_spawn.hpp>
#include <asio/local/connect_pair.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/steady_timer.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/use_future.hpp>
#include <asio/write.hpp>

#include <algorithm>
#include <deque>
#include <optional>
#include <stdexcept>

namespace act::test::combinators {
namespace {

using namespace std::chrono_literals;
using local_socket = asio::local::stream_protocol::socket;
using int_starter = std::function<void(std::size_t, child_tag<int>)>;

/// Children that wait for the test to answer them.
struct family_fixture : loop_fixture {
    void poll()
    {
        io.restart();
        io.poll();
    }

    void await_children(std::size_t count)
    {
        run_until([&] { return children.size() >= count; });
    }

    /// Each child ends at once with `error`.
    int_starter failing(std::error_code error)
    {
        return [this, error](std::size_t index, child_tag<int> tag) {
            by_hand(index, std::move(tag));
            std::move(children.back()).fail(error);
        };
    }

    std::deque<ticket<int>> children;
    std::vector<time_point> starts;
    bool hold = false;
    const int_starter by_hand = [this](std::size_t /*index*/, child_tag<int> tag) {
        const initiator& on = tag.loop();
        children.push_back(on.initiate<int>(std::move(tag)));
        starts.push_back(clock::now());
        if (hold) {
            children.back().hold();
        }
    };
    recorder<int> result;
    recorder<std::vector<event<int>>> all;
    recorder<race_result<int>> race;
};

enum class kind : std::uint8_t { all, first, retry, hedge };

/// Starts a combinator of up to two children, and keeps its error.
token start_any(kind which, const initiator& loop, const int_starter& start,
                const std::shared_ptr<std::optional<act::error>>& ending, options chosen = {})
{
    const auto tag = loop.by_index([ending](const auto& done) { *ending = done.error; }, chosen);
    switch (which) {
    case kind::all:
        return async_all<int>(loop, 2, start, tag);
    case kind::first:
        return async_first<int>(loop, 2, start, tag);
    case kind::retry:
        return async_retry<int>(loop, {.attempts = 2}, start, tag);
    default:
        return async_hedge<int>(loop, {.delay = 0s}, start, tag);
    }
}

} // namespace

TEST_CASE_METHOD(family_fixture, "async_all gives every event at its index, and the first error")
{
    async_all<int>(loop, 3, by_hand, loop.by_index(all));
    const bool one_fails = GENERATE(false, true);
    std::move(children[2]).complete(12);
    one_fails ? std::move(children[1]).fail(errc::failed) : std::move(children[1]).complete(11);
    poll();
    CHECK(all.size() == 0);
    CHECK(!children[0].stopped());
    std::move(children[0]).complete(10);
    run();
    CHECK(all.only().error == (one_fails ? errc::failed : std::error_code{}));
    REQUIRE(all.only().value.size() == 3);
    CHECK(all.only().value[0].value == 10);
    CHECK(all.only().value[1].error == all.only().error);
    CHECK(all.only().value[2].value == 12);
}

TEST_CASE_METHOD(family_fixture, "async_first cancels the rest, and reports what they did even so")
{
    hold = true;
    async_first<int>(loop, 3, by_hand, loop.by_index(race));
    const std::error_code error = GENERATE(std::error_code{}, std::error_code{errc::failed});
    std::move(children[1]).fail(error, 11);
    poll();
    CHECK(children[0].stop_reason() == errc::cancelled);
    children[0] = {};
    poll();
    CHECK(race.size() == 0);
    std::move(children[2]).complete(12);
    run();
    const auto& [winner, events] = race.only().value;
    CHECK(race.only().error == error);
    CHECK(winner == 1);
    CHECK(events[0].error == errc::cancelled);
    CHECK(events[1].value == 11);
    CHECK(events[2].value == 12);
}

TEST_CASE_METHOD(family_fixture, "async_first races Asio's operations of different types")
{
    using outcome = std::variant<std::monostate, std::size_t>;
    std::array ends{local_socket{io}, local_socket{io}};
    asio::local::connect_pair(ends[0], ends[1]);
    const bool speaks = GENERATE(true, false);
    if (speaks) {
        asio::write(ends[1], asio::buffer("abc", 3));
    }
    asio::steady_timer timer{io, speaks ? 1h : 1ms};
    std::array<char, 8> bytes{};
    auto raced = async_first<outcome>(
        loop, 2,
        [&](std::size_t index, auto tag) {
            index == 0 ? timer.async_wait(std::move(tag))
                       : ends[0].async_read_some(asio::buffer(bytes), std::move(tag));
        },
        asio::use_future);
    run();
    const auto [winner, events] = raced.get();
    CHECK(winner == (speaks ? 1 : 0));
    CHECK(events[winner].value == (speaks ? outcome{std::size_t{3}} : outcome{}));
    CHECK(events[1 - winner].error == errc::cancelled);
}

TEST_CASE_METHOD(family_fixture, "async_retry pauses longer each time, and gives the last error")
{
    async_retry<int>(loop, {.attempts = 4, .backoff = 2ms, .growth = 3, .jitter = 0},
                     failing(errc::disconnected), loop.by_index(result));
    run();
    CHECK(result.only().error == errc::disconnected);
    REQUIRE(starts.size() == 4);
    CHECK(starts[1] - starts[0] >= 2ms);
    CHECK(starts[2] - starts[1] >= 6ms);
    CHECK(starts[3] - starts[2] >= 18ms);
}

TEST_CASE_METHOD(family_fixture, "async_retry knows when to stop")
{
    struct row {
        retry_policy policy;
        errc child_error;
        errc error;
        std::size_t attempts;
    };
    const auto never = [](std::error_code) { return false; };
    const auto throws = [](std::error_code) -> bool { throw std::runtime_error{"unsure"}; };
    const std::vector<row> rows{
        {{.backoff = 1h, .max_backoff = 1ms}, errc::failed, errc::failed, 3},
        {{.backoff = 9h, .max_backoff = 9h}, errc::failed, errc::failed, 1}, // Past the deadline.
        {{}, errc::cancelled, errc::cancelled, 1},
        {{.retry_if = never}, errc::overloaded, errc::overloaded, 1},
        {{.retry_if = throws}, errc::overloaded, errc::failed, 1},
        {{.attempts = 0}, errc::failed, errc::bad_arguments, 0},
        {{.jitter = 2}, errc::failed, errc::bad_arguments, 0},
        {{.retry_if = nullptr}, errc::failed, errc::bad_arguments, 0},
    };
    const row& given = rows[GENERATE_COPY(range(std::size_t{0}, rows.size()))];
    async_retry<int>(loop, given.policy, failing(given.child_error),
                     loop.by_index(result, {.timeout = 1h}));
    run();
    CHECK(result.only().error == given.error);
    CHECK(children.size() == given.attempts);
}

TEST_CASE_METHOD(family_fixture, "a late answer to an attempt that timed out is refused")
{
    const int_starter second_answers = [&](std::size_t attempt, child_tag<int> tag) {
        by_hand(attempt, std::move(tag));
        if (attempt == 1) {
            std::move(children[0]).complete(10);
            children[1].annotate(5);
            std::move(children[1]).complete(11);
        }
    };
    async_retry<int>(loop, {.attempt_timeout = 1ms, .backoff = 0s}, second_answers,
                     loop.by_index(result));
    run();
    CHECK(result.only().value == 11);
    CHECK(result.only().annotation == 5);
    CHECK(loop.stats().stale == 1);
}

TEST_CASE_METHOD(family_fixture, "async_retry can be ended during its pause")
{
    std::optional<proactor> own{std::in_place, io};
    const token whole = async_retry<int>(*own, {.backoff = 1h, .max_backoff = 1h},
                                         failing(errc::failed), own->by_index(result));
    poll();
    SECTION("by a cancel")
    {
        CHECK(own->cancel(whole));
        run();
        CHECK(result.only().error == errc::cancelled);
    }
    SECTION("by the proactor's destruction")
    {
        own.reset();
        run();
        CHECK(result.size() == 0);
    }
    CHECK(children.size() == 1);
}

TEST_CASE_METHOD(family_fixture,
                 "async_hedge adds attempts while none answers, and gives one answer")
{
    const time_point began = clock::now();
    async_hedge<int>(loop, {.attempts = 3, .delay = 2ms}, by_hand, loop.by_index(result));
    CHECK(children.size() == 1);
    await_children(3);
    CHECK(starts[2] - began >= 4ms);
    std::move(children[1]).complete(11);
    std::move(children[0]).complete(10);
    run();
    CHECK(children[2].stop_reason() == errc::cancelled);
    CHECK(result.only().value == 11);
    CHECK(loop.stats().stale == 1);
}

TEST_CASE_METHOD(family_fixture, "async_hedge replaces a failed attempt at once")
{
    async_hedge<int>(loop, {.attempts = 3, .delay = 1h}, by_hand, loop.by_index(result));
    std::move(children[0]).fail(errc::disconnected);
    await_children(2);
    std::move(children[1]).complete(11);
    run();
    CHECK(result.only().value == 11);
    CHECK(children.size() == 2);
}

TEST_CASE_METHOD(family_fixture, "a combinator that is ended early waits for children that hold")
{
    const kind which = GENERATE(kind::all, kind::first, kind::retry, kind::hedge);
    const errc reason = GENERATE(errc::cancelled, errc::timed_out, errc::shut_down);
    const bool work_is_done = GENERATE(false, true);
    hold = true;
    const auto ending = std::make_shared<std::optional<act::error>>();
    const token whole =
        start_any(which, loop, by_hand, ending, {.timeout = reason == errc::timed_out ? 1ms : 1h});
    if (reason == errc::cancelled) {
        loop.cancel(whole);
    } else if (reason == errc::shut_down) {
        loop.shutdown();
    }
    run_until([&] { return children.back().stopped(); });
    for (ticket<int>& child : children) {
        poll();
        CHECK(!*ending);
        CHECK(child.stop_reason() == reason);
        work_is_done ? std::move(child).complete(1) : std::move(child).fail(errc::cancelled);
    }
    run();
    CHECK(*ending == (work_is_done ? std::error_code{} : reason));
}

TEST_CASE_METHOD(family_fixture, "a combinator's handler outlives children that hold")
{
    const kind which = GENERATE(kind::all, kind::first, kind::retry, kind::hedge);
    std::optional<proactor> own{std::in_place, io};
    std::optional<group> owner{std::in_place, *own};
    hold = true;
    const auto ending = std::make_shared<std::optional<act::error>>();
    start_any(which, *own, by_hand, ending, {.group = *owner});
    GENERATE(true, false) ? owner.reset() : own.reset();
    poll();
    CHECK(ending.use_count() == 2);
    children.clear();
    run();
    CHECK(ending.use_count() == 1);
    CHECK(!*ending);
}

TEST_CASE_METHOD(family_fixture, "a start that throws or drops its tag ends a combinator")
{
    const kind which = GENERATE(kind::all, kind::first, kind::retry, kind::hedge);
    const auto ending = std::make_shared<std::optional<act::error>>();
    SECTION("throws")
    {
        const int_starter throws = [&](std::size_t index, child_tag<int> tag) {
            by_hand(index, std::move(tag));
            throw std::runtime_error{"no luck"};
        };
        start_any(which, loop, throws, ending);
        run();
        CHECK(ending->value().message() == "no luck");
        CHECK(children.size() == 1);
    }
    SECTION("drops")
    {
        start_any(which, loop, [](std::size_t, auto) {}, ending);
        run();
        CHECK(ending->value() == errc::abandoned);
    }
}

TEST_CASE_METHOD(family_fixture, "all of no children succeed, and none of them is first")
{
    async_all<int>(loop, 0, by_hand, loop.by_index(all));
    async_first<int>(loop, 0, by_hand, loop.by_index(race));
    run();
    CHECK(!all.only().error);
    CHECK(race.only().error == errc::bad_arguments);
}

TEST_CASE_METHOD(family_fixture, "combinators nest, and a coroutine awaits them")
{
    using box = std::unique_ptr<int>;
    const auto flaky = [&](std::size_t index, child_tag<box> whole) {
        const auto attempt = [&, index](std::size_t number, child_tag<box> tag) {
            ticket<box> work = loop.initiate<box>(std::move(tag));
            if (number == index) {
                std::move(work).complete(std::make_unique<int>(1 << index));
            }
        };
        async_retry<box>(loop, {.backoff = 0s}, attempt, std::move(whole));
    };
    int sum = 0;
    const auto add_up = [&]() -> asio::awaitable<void> {
        const auto parts = co_await async_all<box>(
            loop, 3, flaky, loop.with({.timeout = patience}, asio::use_awaitable));
        for (const event<box>& part : parts) {
            sum += *part.value;
        }
    };
    asio::co_spawn(io, add_up(), [](const std::exception_ptr& thrown) { CHECK(!thrown); });
    run();
    CHECK(sum == 7);
}

TEST_CASE_METHOD(family_fixture, "attempts that end at once use constant stack")
{
    constexpr std::size_t attempts = 20'000;
    const bool drops_tag = GENERATE(false, true);
    std::vector<std::uintptr_t> frames;
    const int_starter fails = [&](std::size_t /*attempt*/, child_tag<int> tag) {
        frames.push_back(reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)));
        if (!drops_tag) {
            loop.initiate<int>(std::move(tag)).fail(errc::failed);
        }
    };
    async_retry<int>(loop, {.attempts = attempts, .backoff = 0s}, fails, loop.by_index(result));
    run();
    CHECK(result.size() == 1);
    CHECK(frames.size() == attempts);
    CHECK(std::ranges::max(frames) - std::ranges::min(frames) < 32'768);
}

TEST_CASE_METHOD(family_fixture, "a deep nest of combinators ends with constant stack")
{
    std::optional<proactor> own{std::in_place, io};
    const token outermost = async_retry<int>(*own, {}, by_hand, own->by_index(result));
    for (int depth = 0; depth < 50'000; ++depth) {
        async_retry<int>(*own, {}, by_hand, on_behalf_of(*own, std::move(children.back())));
    }
    SECTION("by a cancel")
    {
        own->cancel(outermost);
        run();
        CHECK(result.only().error == errc::cancelled);
    }
    SECTION("by the proactor's destruction")
    {
        own.reset();
    }
    CHECK(children.back().stopped());
}

} // namespace act::test::combinators
