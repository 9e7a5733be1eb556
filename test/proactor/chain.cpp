#include "support/fixture.hpp"

#include <asio/post.hpp>

#include <atomic>
#include <thread>

namespace act::test {
namespace {

using namespace std::chrono_literals;

/// A second proactor, on a thread of its own.
struct far_loop {
    ~far_loop()
    {
        keep_running.reset();
        thread.join();
        CHECK(io.stopped());
        CHECK(loop.stats().pending == 0);
    }

    asio::io_context io;
    proactor loop{io};
    asio::executor_work_guard<asio::io_context::executor_type> keep_running{io.get_executor()};
    std::thread thread{[this] { io.run_for(loop_fixture::patience); }};
};

} // namespace

TEST_CASE_METHOD(loop_fixture, "a forwarded ticket keeps its token, and a nested one gets its own")
{
    const recorder<int> seen;
    operation<int> record{seen};
    ticket<int> top = GENERATE(false, true) ? loop.initiate<int>(loop.by_pointer(record))
                                            : loop.initiate<int>(loop.by_index(seen));
    const token issued = top.token();
    any_ticket in_transit = std::move(top);
    ticket<int> forwarded = ticket<int>::restore(std::move(in_transit));
    CHECK(forwarded.token() == issued);

    ticket<int> nested = loop.initiate<int>(on_behalf_of(loop, std::move(forwarded)));
    CHECK(nested.token() != issued);
    nested.annotate(5);
    std::move(nested).fail(explain(errc::failed, "far down"), 3);
    run();
    CHECK(seen.only().token == issued);
    CHECK(seen.only().error.message() == "far down");
    CHECK(seen.only().value == 3);
    CHECK(seen.only().annotation == 5);
}

TEST_CASE_METHOD(loop_fixture, "a ticket that is passed on leaves its cancel hook behind")
{
    const recorder<int> seen;
    const auto first_service = std::make_shared<int>();
    ticket<int> upstream = loop.start<int>(seen, {.timeout = 1ms});
    upstream.on_cancel([first_service] { FAIL("the first service was called"); });
    const ticket<int> child = loop.initiate<int>(on_behalf_of(loop, std::move(upstream)));
    CHECK(first_service.use_count() == 1);
    run();
    CHECK(seen.only().error == errc::timed_out);
}

TEST_CASE_METHOD(loop_fixture, "a relay brings back a result from another thread's proactor")
{
    const far_loop far;
    const recorder<int> seen;
    timeout left;
    std::thread::id served_on;
    relay(loop.start<int>(seen, {.timeout = 1h}), far.loop, [&](ticket<int> work) {
        left = work.time_left();
        served_on = std::this_thread::get_id();
        std::move(work).complete(7);
    });
    run();
    CHECK(seen.only().value == 7);
    CHECK(served_on == far.thread.get_id());
    CHECK(left.duration() > 50min);
    CHECK(left.duration() <= 1h + 1ms);
}

TEST_CASE_METHOD(loop_fixture, "a cancel or a deadline crosses a relay, whenever it comes")
{
    const errc cause = GENERATE(errc::cancelled, errc::timed_out);
    std::atomic<int> served = 0;
    std::atomic<int> told = 0;
    {
        const far_loop far;
        for (int round = 0; round < 100; ++round) {
            const recorder<int> seen;
            ticket<int> top = loop.start<int>(
                seen, {cause == errc::timed_out ? timeout{round * 5us} : timeout::never()});
            const token issued = top.token();
            const int before = served;
            relay(std::move(top), far.loop, [&](ticket<int> work) {
                work.on_cancel([&] { ++told; });
                static_cast<void>(std::move(work).release());
                ++served;
            });
            if (cause == errc::cancelled) {
                run_until([&] { return round % 2 == 0 || served != before; });
                loop.cancel(issued);
            }
            run();
            REQUIRE(seen.only().error == cause);
        }
    }
    CHECK(told == served);
}

} // namespace act::test
