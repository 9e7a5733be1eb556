#include <act/services/thread_pool.hpp>

#include "gate.hpp"
#include "support/fixture.hpp"

#include <asio/co_spawn.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/use_future.hpp>

#include <algorithm>
#include <atomic>
#include <functional>
#include <optional>
#include <random>
#include <stdexcept>
#include <thread>

#include <sys/resource.h>

namespace act::test {
namespace {

using namespace std::chrono_literals;

// One type each, to keep instantiations few.
using plain_job = std::function<int()>;
using stoppable_job = std::function<int(std::stop_token)>;

struct pool_fixture : loop_fixture {
    token start(plain_job job, const options& chosen = {})
    {
        return pool->async_run(std::move(job), loop.by_index(results, chosen));
    }

    /// Occupies a thread until `blocker` opens.
    token block(const options& chosen = {})
    {
        const int before = blocker.arrived();
        const token started = start([this] { return blocker.pass(), -1; }, chosen);
        run_until([&] { return blocker.arrived() > before; });
        return started;
    }

    /// Occupies a thread until it is asked to stop, and then returns 7.
    token start_until_stopped(const options& chosen = {})
    {
        const stoppable_job job = [this](const std::stop_token& stop) {
            const std::stop_callback on_stop{stop, [this] { blocker.open(); }};
            blocker.pass();
            return 7;
        };
        const token started = pool->async_run(job, loop.by_index(results, chosen));
        run_until([&] { return blocker.arrived() == 1; });
        return started;
    }

    ~pool_fixture() { blocker.open(); }

    gate blocker;
    recorder<int> results;
    std::atomic<int> ran = 0;
    plain_job count = [this] { return ++ran; };
    std::optional<thread_pool> pool{std::in_place, loop, pool_options{.threads = 1}};
};

long context_switches()
{
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

TEST_CASE_METHOD(pool_fixture, "pool: each result reaches the handler of its own job")
{
    pool.emplace(loop, pool_options{.threads = GENERATE(0U, 1U, 5U)});
    CHECK(pool->size() >= 1);
    const auto loop_thread = std::this_thread::get_id();
    std::vector<token> tokens;
    tokens.reserve(5000);
    for (int n = 0; n < 5000; ++n) {
        tokens.push_back(start([=] { return std::this_thread::get_id() != loop_thread ? n : -1; }));
    }
    run();
    CHECK(results.size() == tokens.size());
    CHECK(std::ranges::all_of(results.events(), [&](const event<int>& done) {
        return !done.error && tokens.at(static_cast<std::size_t>(done.value)) == done.token;
    }));
}

TEST_CASE_METHOD(pool_fixture, "pool: works with pointer tokens, futures and coroutines")
{
    operation<int> record{results};
    pool->async_run(count, loop.by_pointer(record));
    auto moved =
        pool->async_run([owned = std::make_unique<int>(5)]() mutable { return std::move(owned); },
                        asio::use_future);
    const auto nothing = [this] { ++ran; };
    const auto await = [&]() -> asio::awaitable<void> {
        co_await pool->async_run(nothing, asio::use_awaitable);
    };
    auto awaited = asio::co_spawn(io, await, asio::use_future);
    run();
    CHECK(results.only().value == 1);
    CHECK(*moved.get() == 5);
    CHECK_NOTHROW(awaited.get());
    CHECK(ran == 2);
}

TEST_CASE_METHOD(pool_fixture, "pool: a job's exception reaches its handler")
{
    start([]() -> int { throw std::out_of_range{"no such row"}; });
    start(count);
    run();
    const act::error error = results.events().at(0).error;
    CHECK(error == errc::failed);
    CHECK(error.message() == "no such row");
    CHECK_THROWS_AS(std::rethrow_exception(to_exception(error)), std::out_of_range);
    CHECK(results.events().at(1).value == 1);
}

TEST_CASE_METHOD(pool_fixture, "pool: a job is destroyed before its handler runs")
{
    const auto shared = std::make_shared<int>();
    start([shared] { return 0; });
    run();
    CHECK(shared.use_count() == 1);
}

TEST_CASE_METHOD(pool_fixture, "pool: a queued job ends at once, and never runs")
{
    block();
    CHECK(loop.cancel(start(count))); // Before its hand-over.
    const token handed_over = start(count);
    start(count, {.timeout = 2ms});
    run_until([&] { return results.size() == 2; });
    CHECK(loop.cancel(handed_over));
    run_until([&] { return results.size() == 3; });
    CHECK(results.events()[0].error == errc::cancelled);
    CHECK(results.events()[1].error == errc::timed_out);
    CHECK(results.events()[2].error == errc::cancelled);
    blocker.open();
    run();
    CHECK(ran == 0);
}

TEST_CASE_METHOD(pool_fixture, "pool: a running job is waited for, and reported as done")
{
    CHECK(loop.cancel(block()));
    io.poll();
    CHECK(results.size() == 0);
    blocker.open();
    run();
    CHECK_FALSE(results.only().error);
    CHECK(results.only().value == -1);
}

TEST_CASE_METHOD(pool_fixture, "pool: a running job sees a stop, and the next one does not")
{
    loop.cancel(start_until_stopped());
    const stoppable_job next = [](const std::stop_token& stop) { return stop.stop_requested(); };
    pool->async_run(next, loop.by_index(results));
    run();
    CHECK(results.events().at(0).error == errc::cancelled);
    CHECK(results.events().at(0).value == 7);
    CHECK_FALSE(results.events().at(1).error);
    CHECK(results.events().at(1).value == 0);
}

TEST_CASE_METHOD(pool_fixture, "pool: a full queue refuses, and a cancel makes room")
{
    CHECK_THROWS_AS(thread_pool(loop, {.max_queued = 0}), std::invalid_argument);
    pool.emplace(loop, pool_options{.threads = 1, .max_queued = 2});
    block();
    const token first = start(count);
    start(count);
    start(count);
    run_until([&] { return results.size() == 1; });
    CHECK(results.only().error == errc::overloaded);
    loop.cancel(first);
    start(count);
    blocker.open();
    run();
    CHECK(ran == 2);
}

TEST_CASE_METHOD(pool_fixture, "pool: long jobs hold back none while a thread is idle")
{
    pool.emplace(loop, pool_options{.threads = 4});
    const int short_jobs = GENERATE(0, 20'000);
    for (int n = 0; n < short_jobs; ++n) {
        start(count);
    }
    for (int n = 0; n < 3; ++n) {
        start([this] { return blocker.pass(), -1; });
        start(count);
    }
    run_until(
        [&] { return blocker.arrived() == 3 && std::ssize(results.events()) == short_jobs + 3; });
}

TEST_CASE_METHOD(pool_fixture, "pool: a result in a long queue does not wait for the next job")
{
    start(count);
    start([this] { return blocker.pass(), -1; });
    for (int n = 0; n < 100; ++n) {
        start(count);
    }
    run_until([&] { return results.size() == 1; });
    CHECK(results.only().value == 1);
}

TEST_CASE_METHOD(pool_fixture, "pool: results that the loop has yet to fetch outlive the pool")
{
    for (int n = 0; n < 100; ++n) {
        start(count);
    }
    io.poll_one();
    const time_point give_up = loop.now() + patience;
    while (ran != 100 && loop.now() < give_up) {
        std::this_thread::yield();
    }
    pool.reset();
    run();
    CHECK(std::ranges::count(results.events(), act::error{}, &event<int>::error) == 100);
}

TEST_CASE_METHOD(pool_fixture, "pool: a long queue is let go of once the proactor is gone")
{
    std::optional<proactor> doomed{std::in_place, io};
    thread_pool theirs{*doomed, {.threads = 1}};
    const auto alive = std::make_shared<int>();
    const plain_job wait = [this] { return blocker.pass(), -1; };
    for (int n = 0; n < 100; ++n) {
        theirs.async_run(n == 10 ? wait : count, doomed->by_index([alive](event<int>) {}));
    }
    run_until([&] { return blocker.arrived() == 1; });
    doomed.reset();
    blocker.open();
    run_until([&] { return alive.use_count() == 1; });
    CHECK(ran == 10);
}

TEST_CASE_METHOD(pool_fixture, "pool: idle threads sleep")
{
    pool.emplace(loop, pool_options{.threads = 4});
    for (int n = 0; n < 5000; ++n) {
        start(count);
    }
    run();
    run_until([] {
        const long switches = context_switches();
        const std::clock_t used = std::clock();
        std::this_thread::sleep_for(50ms);
        return context_switches() - switches < 10 && std::clock() - used < CLOCKS_PER_SEC / 200;
    });
}

TEST_CASE_METHOD(pool_fixture, "pool: cancels that race with jobs lose no result")
{
    pool.emplace(loop, pool_options{.threads = 3});
    std::mt19937 random{1};
    std::vector<token> tokens;
    while (tokens.size() < 10'000) {
        tokens.push_back(start(count));
        loop.cancel(
            tokens[tokens.size() - 1 - (random() % std::min<std::size_t>(tokens.size(), 16))]);
        if (random() % 8 == 0) {
            io.poll_one();
        }
    }
    run();
    CHECK(results.size() == tokens.size());
    CHECK(std::ranges::count(results.events(), act::error{}, &event<int>::error) == ran);
}

TEST_CASE_METHOD(pool_fixture, "pool: shutdown and destruction end every job")
{
    start_until_stopped();
    start(count);
    io.poll();
    start(count);
    errc expected = errc::cancelled;
    SECTION("shutdown")
    {
        expected = errc::shut_down;
        loop.shutdown();
        start(count);
    }
    SECTION("destruction")
    {
        pool.reset();
    }
    run();
    CHECK(results.size() >= 3);
    for (const event<int>& done : results.events()) {
        CHECK(done.error == expected);
    }
    CHECK(ran == 0);
}

TEST_CASE_METHOD(pool_fixture, "pool: a running job's memory outlives its group and its proactor")
{
    std::optional<proactor> doomed{std::in_place, io};
    std::optional<group> owner{std::in_place, *doomed};
    auto owned_pool = std::make_shared<thread_pool>(*doomed, pool_options{.threads = 1});
    // Not a weak_ptr: the pool's thread is never joined here, and `expired` orders nothing.
    const auto freed = std::make_shared<std::atomic<bool>>();
    std::shared_ptr<int> memory{new int, [freed](const int* gone) {
                                    delete gone;
                                    *freed = true;
                                }};
    const plain_job write = [this, target = memory.get()] { return blocker.pass(), *target = 1; };
    owned_pool->async_run(
        write, doomed->by_index([memory, owned_pool](event<int>) { FAIL("a dead handler ran"); },
                                {.group = *owner}));
    memory.reset();
    owned_pool.reset(); // The handler is now its only owner.
    run_until([&] { return blocker.arrived() == 1; });
    owner.reset();
    if (GENERATE(false, true)) {
        doomed.reset();
    }
    CHECK_FALSE(*freed);
    blocker.open();
    run_until([&] { return freed->load(); });
}

} // namespace
} // namespace act::test
