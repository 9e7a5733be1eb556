// One spawn serves call after call, and none of them may notice.

#include "service_fixture.hpp"

#include <asio/bind_executor.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <asio/this_coro.hpp>
#include <asio/thread_pool.hpp>
#include <asio/use_awaitable.hpp>

namespace act::test {
namespace {

/// Its method `worker` acts as it is told. One call of it waits throughout, so idle spawns are
/// kept.
class lane_fixture : public service_fixture {
public:
    lane_fixture()
    {
        server->bind("worker", [this](std::string_view how) { return act_out(how); });
        begin_call(loop, client, "worker", array_of("wait"));
        keeper = take_held();
    }

    lane_fixture(const lane_fixture&) = delete;
    lane_fixture& operator=(const lane_fixture&) = delete;
    ~lane_fixture() { elsewhere.join(); }

    /// The next call is neither cancelled already, nor deaf to a cancel.
    void check_next_call_is_fresh()
    {
        token issued;
        const auto waiting = begin_call(loop, client, "worker", array_of("wait"), {}, &issued);
        const ticket<rpc::value> work = take_held();
        CHECK_FALSE(work.stopped());
        loop.cancel(issued);
        CHECK(await_stop(work) == errc::cancelled);
        CHECK(call(client, "worker", array_of("return")).value == rpc::value::of(1));
        CHECK(went_on_after_cancel == 0);
    }

    asio::thread_pool elsewhere{1};
    rpc::client client{loop, address};
    ticket<rpc::value> keeper;
    int went_on_after_cancel = 0;

private:
    asio::awaitable<int> act_out(std::string_view how)
    {
        if (how == "throw") {
            throw explain(errc::failed, "as told");
        }
        if (how == "go deaf") {
            co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation{});
            co_await asio::this_coro::throw_if_cancelled(false);
        } else if (how == "leave the loop") {
            co_await asio::post(asio::bind_executor(elsewhere, asio::use_awaitable));
        } else if (how == "wait") {
            co_await wait_and_catch();
            co_await asio::post(io, asio::use_awaitable);
            ++went_on_after_cancel;
        }
        co_return 1;
    }

    asio::awaitable<void> wait_and_catch()
    {
        const auto hold = [this](ticket<rpc::value> work) { held.push_back(std::move(work)); };
        try {
            co_await loop.async<rpc::value>(asio::use_awaitable, hold);
        } catch (const asio_system_error&) {
            co_return;
        }
    }
};

TEST_CASE_METHOD(lane_fixture, "a coroutine method is not affected by the one before it")
{
    const std::string before = GENERATE("return", "throw", "go deaf", "leave the loop");
    for (int round = 0; round < 3; ++round) {
        const event<rpc::value> ended = call(client, "worker", array_of(before));
        CHECK(ended.error.message() == (before == "throw" ? "as told" : act::error{}.message()));
        check_next_call_is_fresh();
    }
}

TEST_CASE_METHOD(service_fixture, "more coroutine methods wait at once than spawns are kept")
{
    const rpc::client client{loop, address};
    for (int wave = 0; wave < 2; ++wave) {
        std::vector<recorder<rpc::value>> calls;
        while (calls.size() < 1100) {
            calls.push_back(begin_call(loop, client, "await"));
        }
        run_until([&] { return held.size() == calls.size(); });
        for (std::size_t index = 0; index < calls.size(); ++index) {
            take_held().complete(rpc::value::of(index));
        }
        for (std::size_t index = 0; index < calls.size(); ++index) {
            REQUIRE(outcome(calls[index]).value == rpc::value::of(index));
        }
        CHECK(frames.use_count() == 1);
    }
}

TEST_CASE_METHOD(service_fixture, "a method that is never resumed leaves no spawn behind")
{
    std::optional<proactor> other{std::in_place, io};
    const auto hold = [this](ticket<rpc::value> work) { held.push_back(std::move(work)); };
    server->bind("stray", [&](bool waits) -> asio::awaitable<void> {
        if (waits) {
            co_await other.value().async<rpc::value>(asio::use_awaitable, hold);
        }
    });
    const rpc::client client{loop, address};
    const auto waiting = begin_call(loop, client, "stray", array_of(true));
    const ticket<rpc::value> work = take_held();
    other.reset();
    CHECK(outcome(waiting).error == errc::abandoned);
    CHECK(call(client, "stray", array_of(false)).error == act::error{});
    server.reset();
    run();
}

TEST_CASE_METHOD(service_fixture, "a method that ends on another thread lets go before it answers")
{
    asio::thread_pool elsewhere{1};
    const auto captured = std::make_shared<int>();
    server->bind("leave", [&elsewhere, captured]() -> asio::awaitable<void> {
        co_await asio::post(asio::bind_executor(elsewhere, asio::use_awaitable));
    });
    const rpc::client client{loop, address};
    CHECK(call(client, "leave").error == act::error{});
    server.reset();
    CHECK(captured.use_count() == 1);
    elsewhere.join();
}

TEST_CASE_METHOD(loop_fixture, "idle spawns do not outlast their proactor")
{
    std::optional<proactor> doomed{std::in_place, io};
    std::optional<rpc::server> server{std::in_place, *doomed};
    asio::steady_timer gate{io, time_point::max()};
    server->bind("pass", [&](bool waits) -> asio::awaitable<void> {
        if (waits) {
            co_await gate.async_wait(asio::use_awaitable);
        }
    });
    const rpc::client client{loop, server->listen("127.0.0.1:0")};
    const auto waiting = begin_call(loop, client, "pass", array_of(true));
    const auto passed = begin_call(loop, client, "pass", array_of(false));
    run_until([&] { return passed.size() == 1; });
    CHECK(waiting.size() == 0);

    server.reset();
    doomed.reset();
    run();
    CHECK(waiting.only().error == errc::disconnected);
}

} // namespace
} // namespace act::test
