// A deadline, a cancel and a trace follow what a coroutine awaits.

#include "sim_fixture.hpp"
#include "support/deferred.hpp"

#include <act/inspect.hpp>

#include <asio/bind_cancellation_slot.hpp>
#include <asio/detached.hpp>
#include <asio/experimental/awaitable_operators.hpp>
#include <asio/experimental/parallel_group.hpp>
#include <asio/redirect_error.hpp>
#include <asio/this_coro.hpp>

#include <array>
#include <deque>
#include <optional>
#include <string>
#include <tuple>

namespace act::test::context {

/// A front whose methods call a back end, which keeps each call for the test to answer.
struct chain_fixture : sim_fixture {
    chain_fixture()
    {
        back.bind("hold", [this](ticket<int> call) { held.push_back(std::move(call)); });
        front.bind("ready", [] {});
        // After a first round trip, each call carries its time.
        upstream.async_call<rpc::value>("ready", std::tuple{},
                                        loop.by_index(recorder<rpc::value>{}));
        caller.async_call<rpc::value>("ready", std::tuple{}, loop.by_index(recorder<rpc::value>{}));
        REQUIRE(world.run_until([&] { return loop.stats().pending == 0; }));
    }

    asio::awaitable<int> ask_back()
    {
        co_return co_await upstream.async_call<int>("hold", std::tuple{}, asio::use_awaitable);
    }

    asio::awaitable<void> sleep(clock::duration length)
    {
        co_await timers.async_wait(length, asio::use_awaitable);
    }

    token call(std::string_view method, timeout length)
    {
        return caller.async_call<int>(method, std::tuple{},
                                      loop.by_index(answers, {.timeout = length}));
    }

    ticket<int> take_held()
    {
        REQUIRE(world.run_until([&] { return !held.empty(); }));
        ticket<int> first = std::move(held.front());
        held.pop_front();
        return first;
    }

    event<int> await_answer()
    {
        REQUIRE(world.run_until([&] { return answers.size() != 0; }));
        return std::exchange(answers, {}).only();
    }

    timer_service timers{loop};
    std::deque<ticket<int>> held;
    rpc::server back{loop};
    rpc::server front{loop};
    sim::listener back_port = net.listen({"back", 1}, back);
    sim::listener front_port = net.listen({"front", 1}, front);
    rpc::client upstream{loop, endpoint{"back", 1}, from("front")};
    rpc::client caller{loop, endpoint{"front", 1}, from("caller")};
    recorder<int> answers;
};

/// The network's latency moves it a little.
void check_left(timeout left, clock::duration wanted)
{
    CHECK(left.duration() <= wanted);
    CHECK(left.duration() > wanted - 20ms);
}

TEST_CASE_METHOD(chain_fixture, "a method's deadline follows it through helpers and suspensions")
{
    front.bind("order", [this](const rpc::request& request) -> asio::awaitable<int> {
        const rpc::remaining_time at_first = request.time_left;
        const int first = co_await ask_back();
        co_await sleep(200ms);
        check_left(request.time_left, 700ms);
        check_left(loop.time_left(co_await this_operation()), 700ms);
        check_left(at_first, 900ms);
        CHECK(co_await this_operation() == request.token);
        co_return first + co_await ask_back();
    });
    for (int round = 0; round < 2; ++round) {
        call("order", 900ms);
        for (const auto left : {900ms, 700ms}) {
            ticket<int> asked = take_held();
            check_left(asked.time_left(), left);
            std::move(asked).complete(2);
        }
        CHECK(await_answer().value == 4);
    }
}

TEST_CASE_METHOD(chain_fixture, "both branches of a method's && are its children")
{
    using namespace asio::experimental::awaitable_operators;
    front.bind("order", [this]() -> asio::awaitable<int> {
        const auto [one, other] = co_await (ask_back() && ask_back());
        co_return one + other;
    });
    const token issued = call("order", 900ms);
    const ticket<int> one = take_held();
    const ticket<int> other = take_held();
    check_left(one.time_left(), 900ms);
    check_left(other.time_left(), 900ms);
    loop.cancel(issued);
    CHECK(world.run_until([&] { return one.stopped() && other.stopped(); }));
}

TEST_CASE_METHOD(chain_fixture, "the operations of a parallel group are children")
{
    const auto both = [this]() -> asio::awaitable<int> {
        for (int round = 0; round < 2; ++round) {
            auto calls = asio::experimental::make_parallel_group(
                upstream.async_call<int>("hold", std::tuple{}, deferred),
                upstream.async_call<int>("hold", std::tuple{}, deferred));
            co_await std::move(calls).async_wait(asio::experimental::wait_for_all{},
                                                 asio::use_awaitable);
        }
        co_return 0;
    };
    front.bind("order", both);
    GENERATE(true, false) ? call("order", 900ms)
                          : spawn(loop, {.timeout = 900ms}, both, loop.by_index(answers));
    for (int count = 0; count < 4; ++count) {
        check_left(take_held().time_left(), 900ms);
    }
    CHECK_FALSE(await_answer().error);
}

TEST_CASE_METHOD(chain_fixture, "a branch of && that fails is not reported as a cancel")
{
    using namespace asio::experimental::awaitable_operators;
    front.bind("order", [this]() -> asio::awaitable<int> {
        const auto [one, other] = co_await (ask_back() && ask_back());
        co_return one + other;
    });
    call("order", 900ms);
    std::array asked{take_held(), take_held()};
    const std::size_t failing = GENERATE(0U, 1U);
    std::move(asked.at(failing)).fail(errc::not_found);
    CHECK(await_answer().error == (failing == 0 ? errc::not_found : errc::failed));
}

TEST_CASE_METHOD(chain_fixture, "an awaited call may shorten the deadline, and not lengthen it")
{
    const clock::duration own = GENERATE(100ms, 5000ms);
    front.bind("order", [this, own]() -> asio::awaitable<int> {
        co_return co_await upstream.async_call<int>(
            "hold", std::tuple{}, loop.with({.timeout = own}, asio::use_awaitable));
    });
    call("order", 900ms);
    const ticket<int> asked = take_held();
    check_left(asked.time_left(), std::min<clock::duration>(own, 900ms));
    CHECK(await_answer().error == errc::timed_out);
}

TEST_CASE_METHOD(chain_fixture, "background work has neither the deadline nor the cancel")
{
    const std::string how = GENERATE("detached", "spawn", "no parent", "no slot", "tag");
    front.bind("order", [this, how]() -> asio::awaitable<int> {
        auto shielded =
            asio::bind_cancellation_slot(asio::cancellation_slot{}, asio::use_awaitable);
        if (how == "detached") {
            asio::co_spawn(co_await asio::this_coro::executor, ask_back(), asio::detached);
        } else if (how == "spawn") {
            spawn(loop, {}, ask_back(), asio::detached);
        } else if (how == "tag") {
            upstream.async_call<int>("hold", std::tuple{}, loop.by_index(recorder<int>{}));
        } else if (how == "no slot") {
            co_await upstream.async_call<int>("hold", std::tuple{}, shielded);
        } else {
            co_await spawn(loop, {.parent = no_parent}, ask_back(), shielded);
        }
        co_await sleep(1h);
        co_return 0;
    });
    call("order", 900ms);
    const ticket<int> asked = take_held();
    check_left(asked.time_left(), 30s);
    CHECK(await_answer().error == errc::timed_out);
    world.run_for(1s);
    CHECK_FALSE(asked.stopped());
}

TEST_CASE_METHOD(chain_fixture, "no_parent lifts the deadline of a call or a parent_scope")
{
    front.bind("order", [this]() -> asio::awaitable<int> {
        co_return co_await upstream.async_call<int>(
            "hold", std::tuple{}, loop.with({.parent = no_parent}, asio::use_awaitable));
    });
    call("order", 900ms);
    check_left(take_held().time_left(), 30s);

    const ticket<int> outer = loop.start<int>(recorder<int>{}, {.timeout = 1s});
    const parent_scope scope{loop, outer.token()};
    const ticket<int> inner = loop.start<int>(recorder<int>{}, {.parent = no_parent});
    CHECK_FALSE(inner.time_left().is_set());
    CHECK_FALSE(inner.stopped());
}

TEST_CASE_METHOD(chain_fixture, "a method that was cancelled can still await its clean-up")
{
    front.bind("order", [this]() -> asio::awaitable<int> {
        asio_error_code stopped;
        co_await timers.async_wait(1h, asio::redirect_error(asio::use_awaitable, stopped));
        CHECK(stopped);
        co_await asio::this_coro::reset_cancellation_state();
        co_return co_await ask_back();
    });
    call("order", 900ms);
    check_left(take_held().time_left(), 30s);
}

TEST_CASE_METHOD(chain_fixture, "what one call leaves running is no child of the next")
{
    using namespace asio::experimental::awaitable_operators;
    // A branch can be cancelled, and so would be taken for a part of the present call.
    const auto left_running = [this]() -> asio::awaitable<void> {
        co_await sleep(1s);
        co_await (ask_back() || sleep(1h));
    };
    int calls = 0;
    front.bind("order", [&]() -> asio::awaitable<int> {
        if (++calls == 2) {
            asio::co_spawn(co_await asio::this_coro::executor, left_running, asio::detached);
        } else {
            co_await sleep(2s);
        }
        co_return 0;
    });
    call("order", 10s); // While it lasts, the next call's spawn is kept for another.
    call("order", 10s);
    CHECK_FALSE(await_answer().error);
    call("order", 5s);
    check_left(take_held().time_left(), 30s);
    world.run();
}

TEST_CASE_METHOD(chain_fixture, "a notification's calls keep their default timeout")
{
    front.bind("order", [this] { return ask_back(); });
    caller.notify("order", std::tuple{});
    check_left(take_held().time_left(), 30s);
}

TEST_CASE_METHOD(chain_fixture, "a method's call on another loop keeps the deadline")
{
    const proactor other{world.io()};
    std::optional<ticket<int>> asked;
    const auto keep = [&](ticket<int> work) { asked = std::move(work); };
    front.bind("order", [&]() -> asio::awaitable<int> {
        co_return co_await other.async<int>(asio::use_awaitable, keep);
    });
    call("order", 900ms);
    REQUIRE(world.run_until([&] { return asked.has_value(); }));
    check_left(asked->time_left(), 900ms);
    std::move(*asked).complete(3);
    CHECK(await_answer().value == 3);
}

TEST_CASE_METHOD(chain_fixture, "a spawn gives its options to all that it awaits")
{
    const inspector inspected{loop};
    const auto twice = [this, kept = std::make_shared<int>(10)]() -> asio::awaitable<int> {
        co_await sleep(100ms);
        co_return *kept + co_await ask_back();
    };
    spawn(loop, {.timeout = 900ms}, twice, loop.by_index(answers, {.label = "twice"}));
    ticket<int> asked = take_held();
    check_left(asked.time_left(), 800ms);
    const std::vector<pending_operation> pending = inspected.pending().operations;
    REQUIRE(pending.size() == 3);
    CHECK(pending[0].label == "twice");
    CHECK(pending[1].parent == pending[0].token);
    CHECK(pending[2].trace == pending[0].trace);

    SECTION("and its result to its handler")
    {
        std::exchange(asked, {}).complete(1);
        CHECK(await_answer().value == 11);
    }
    SECTION("and an error that it lets out")
    {
        std::exchange(asked, {}).fail(explain(errc::not_found, "no such order"));
        CHECK(await_answer().error.message() == "no such order");
    }
    SECTION("and times out as a whole")
    {
        CHECK(await_answer().error == errc::timed_out);
        CHECK(world.run_until([&] { return asked.stopped(); }));
    }
}

TEST_CASE_METHOD(chain_fixture, "a spawn that a method awaits bounds a part of its work")
{
    front.bind("order", [this]() -> asio::awaitable<int> {
        const int first = co_await spawn(loop, {.timeout = 100ms}, ask_back());
        co_return first + co_await spawn(loop, {.timeout = 1h}, ask_back(), asio::use_awaitable);
    });
    call("order", 900ms);
    for (const auto left : {100ms, 900ms}) {
        ticket<int> asked = take_held();
        check_left(asked.time_left(), left);
        std::move(asked).complete(2);
    }
    CHECK(await_answer().value == 4);
}

TEST_CASE_METHOD(chain_fixture, "no line of a spawn runs inside the call, or after its group")
{
    const bool begins = GENERATE(false, true);
    const auto frame = std::make_shared<int>();
    std::optional<group> owner{std::in_place, loop};
    spawn(
        loop, {.group = *owner},
        [this, frame]() -> asio::awaitable<int> {
            ++*frame;
            asio_error_code ignored;
            co_await timers.async_wait(1s, asio::redirect_error(asio::use_awaitable, ignored));
            co_return ++*frame;
        },
        loop.by_index(answers));
    CHECK(*frame == 0);
    if (begins) {
        world.run_for(1ms);
    }
    owner.reset();
    world.run();
    CHECK(*frame == (begins ? 1 : 0));
    CHECK(frame.use_count() == 1);
    CHECK(answers.size() == 0);
}

} // namespace act::test::context
