// Services that are destroyed in the wrong order, by the wrong owner, or before a lazy start.

#include "file_fixture.hpp"
#include "gate.hpp"
#include "support/deferred.hpp"

#include <array>
#include <atomic>

namespace act::test {
namespace {

/// A pool, and a flag that says when its destructor has returned.
struct shared_pool_fixture : loop_fixture {
    std::shared_ptr<thread_pool> make_pool(const initiator& on)
    {
        return {new thread_pool{on, {.threads = 1}}, [flag = destroyed](const thread_pool* pool) {
                    delete pool;
                    *flag = true;
                }};
    }

    std::shared_ptr<std::atomic<bool>> destroyed = std::make_shared<std::atomic<bool>>();
    gate door;
    recorder<int> results;
};

TEST_CASE_METHOD(shared_pool_fixture, "pool: a job may hold the last reference to its own pool")
{
    auto pool = make_pool(loop);
    pool->async_run([this, pool] { return door.pass(), 7; }, loop.by_index(results));
    for (int count = 0; count < 200; ++count) {
        pool->async_run([] { return 0; }, loop.by_index(results));
    }
    pool.reset();
    run_until([&] { return door.arrived() == 1; });
    door.open();
    run();
    CHECK(*destroyed);
    CHECK(results.size() == 201);
    CHECK(std::ranges::count(results.events(), 7, &event<int>::value) == 1);
}

TEST_CASE_METHOD(shared_pool_fixture, "pool: so may a job that is cancelled before it runs")
{
    auto pool = make_pool(loop);
    const token queued = pool->async_run([pool] { return 7; }, loop.by_index(results));
    pool.reset();
    loop.cancel(queued);
    run();
    CHECK(*destroyed);
    CHECK(results.only().error == errc::cancelled);
}

TEST_CASE_METHOD(shared_pool_fixture, "pool: one that its own work owns is freed with the proactor")
{
    std::optional<proactor> doomed{std::in_place, io};
    auto pool = make_pool(*doomed);
    const bool job_owns = GENERATE(true, false);
    pool->async_run([this, kept = job_owns ? pool : nullptr] { door.pass(); },
                    doomed->by_index([kept = job_owns ? nullptr : pool](event<void>) {}));
    pool.reset();
    if (GENERATE(false, true)) {
        run_until([&] { return door.arrived() == 1; });
    }
    doomed.reset();
    door.open();
    run_until([&] { return destroyed->load(); });
}

TEST_CASE_METHOD(loop_fixture, "pool: a ticket of another proactor is refused")
{
    const proactor other{io};
    thread_pool pool{loop, {.threads = 1}};
    const recorder<int> results;
    operation<int> record{results};
    pool.run(GENERATE(true, false) ? other.start<int>(results) : other.start(record),
             [] { return 1; });
    run();
    CHECK(results.only().error == errc::unsupported);
    CHECK_THAT(results.only().error.message(), contains("act::relay"));
}

TEST_CASE_METHOD(loop_fixture, "a lazy operation whose service is gone ends as cancelled")
{
    auto timers = std::make_unique<timer_service>(loop);
    auto pool = std::make_unique<thread_pool>(loop, pool_options{.threads = 1});
    auto files = std::make_unique<file_service>(loop);
    auto wait = timers->async_wait(std::chrono::hours{1}, deferred);
    auto job = pool->async_run([] {}, deferred);
    auto sync = files->async_sync(file{}, deferred);
    timers.reset();
    pool.reset();
    files.reset();

    int cancelled = 0;
    const auto count = [&](std::error_code error) {
        cancelled += error == errc::cancelled ? 1 : 0;
    };
    std::move(wait)(count);
    std::move(job)(count);
    std::move(sync)(count);
    run();
    CHECK(cancelled == 3);
}

TEST_CASE_METHOD(file_fixture, "files: a write keeps a temporary container")
{
    serve_both_ways();
    const auto path = make("written", "");
    files->async_write(open(path, {.access = file_access::write}), 0,
                       std::vector(100, std::byte{'x'}), loop.by_index(transfers));
    CHECK(last_transfer().value == 100);
    CHECK(contents(path) == std::string(100, 'x'));
}

TEST_CASE_METHOD(file_fixture, "files: a service that its handler owns is freed with the proactor")
{
    std::optional<proactor> doomed{std::in_place, io};
    auto owned =
        std::make_shared<file_service>(*doomed, file_options{.use_ring = GENERATE(true, false)});
    const std::weak_ptr watched = owned;
    owned->async_open(make("unread", ""), {}, doomed->by_index([owned](event<file>) {}));
    owned.reset();
    doomed.reset();
    CHECK(watched.expired());
}

} // namespace
} // namespace act::test
