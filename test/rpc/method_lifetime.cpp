// Once its server is gone, no line of a coroutine method runs.

#include "service_fixture.hpp"

#include <asio/co_spawn.hpp>
#include <asio/experimental/awaitable_operators.hpp>
#include <asio/steady_timer.hpp>
#include <asio/strand.hpp>

#include <future>

namespace act::test::method_lifetime {
namespace {

using namespace std::chrono_literals;

/// As a user would write it: the method uses members, of which some die before the server.
class shop {
public:
    shop(const initiator& loop, thread_pool& pool, std::shared_future<void> job_may_end,
         std::shared_ptr<int> lines)
        : server{loop},
          pool_{pool},
          job_may_end_{std::move(job_may_end)},
          lines_{std::move(lines)},
          changed_{loop.get_executor(), 1h}
    {
        server.bind("wait", [this](std::string on) { return wait(std::move(on)); });
    }

    rpc::server server;
    std::atomic<bool> is_waiting = false;

private:
    asio::awaitable<void> wait(std::string on)
    {
        const std::shared_ptr<int> lines = lines_;
        const auto executor = co_await asio::this_coro::executor;
        asio::steady_timer own{executor, on == "a timer that is due" ? 0h : 1h};
        const auto job = [this, may_end = job_may_end_] {
            is_waiting = true;
            may_end.wait();
        };
        try {
            if (on == "a running job") {
                co_await pool_.async_run(job, asio::use_awaitable);
            } else if (on == "a member") {
                is_waiting = true;
                co_await changed_.async_wait(asio::use_awaitable);
            } else if (on == "a race") {
                using namespace asio::experimental::awaitable_operators;
                is_waiting = true;
                co_await (changed_.async_wait(asio::use_awaitable) ||
                          own.async_wait(asio::use_awaitable));
            } else if (on == "a strand") {
                is_waiting = true;
                co_await asio::co_spawn(asio::make_strand(executor),
                                        own.async_wait(asio::use_awaitable), asio::use_awaitable);
            } else if (on == "another coroutine") {
                is_waiting = true;
                co_await asio::co_spawn(executor, own.async_wait(asio::use_awaitable),
                                        asio::use_awaitable);
            } else {
                is_waiting = true;
                co_await own.async_wait(asio::use_awaitable);
            }
        } catch (const asio_system_error&) {
            ++*lines;
        }
        ++*lines;
    }

    thread_pool& pool_;
    std::shared_future<void> job_may_end_;
    std::shared_ptr<int> lines_;
    asio::steady_timer changed_;
};

TEST_CASE_METHOD(loop_fixture, "a coroutine method does not go on after its server or proactor")
{
    const std::string on = GENERATE("a running job", "a timer that is due", "a distant timer",
                                    "a member", "a race", "another coroutine", "a strand");
    // A proactor's destructor does not cancel what runs on another executor.
    const bool proactor_goes_first = GENERATE(false, true) && on != "a strand";
    CAPTURE(on, proactor_goes_first);

    std::optional<proactor> home{std::in_place, io};
    thread_pool pool{*home, {.threads = 1}};
    std::promise<void> job_may_end;
    const auto lines = std::make_shared<int>(0);
    auto doomed = std::make_unique<shop>(*home, pool, job_may_end.get_future().share(), lines);
    const rpc::client client{loop, doomed->server.listen("127.0.0.1:0")};
    const auto call = begin_call(loop, client, "wait", array_of(on));
    run_until([&] { return doomed->is_waiting.load(); });

    if (proactor_goes_first) {
        home.reset();
    }
    doomed.reset();
    job_may_end.set_value();
    run();
    // The strand's queue keeps its frames until the io_context goes.
    CHECK((lines.use_count() == 1 || on == "a strand"));
    CHECK(*lines == 0);
    CHECK(call.only().error == errc::disconnected);
}

TEST_CASE_METHOD(service_fixture, "a coroutine method cleans up after its caller has gone")
{
    asio::steady_timer gate{io, 1h};
    std::optional<std::error_code> caught;
    bool is_waiting = false;
    server->bind("wait", [&]() -> asio::awaitable<void> {
        is_waiting = true;
        try {
            co_await gate.async_wait(asio::use_awaitable);
        } catch (const asio_system_error& thrown) {
            caught = thrown.code();
        }
    });
    const rpc::client client{loop, address};
    begin_call(loop, client, "wait");
    run_until([&] { return is_waiting; });
    client.close();
    run_until([&] { return caught.has_value(); });
    CHECK(*caught == errc::cancelled);
}

} // namespace
} // namespace act::test::method_lifetime
