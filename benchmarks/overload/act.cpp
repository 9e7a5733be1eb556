// Through the public API, with default settings.

#include "harness/check.hpp"
#include "overload/scenario.hpp"

#include <act/rpc.hpp>

#ifdef BENCH_HAS_NATS
#include "support/nats_server.hpp"

#include <act/nats.hpp>
#endif

#include <asio/awaitable.hpp>
#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/this_coro.hpp>
#include <asio/thread_pool.hpp>
#include <asio/use_awaitable.hpp>

#include <optional>
#include <tuple>
#include <utility>

namespace bench::overload {
namespace {

asio::awaitable<std::uint64_t> suspend_and_burn(const scenario& setup, std::uint64_t call)
{
    const auto executor = co_await asio::this_coro::executor;
    co_await asio::post(executor, asio::use_awaitable);
    co_return setup.burn(call);
}

struct act_server {
    act_server(const scenario& setup, method form)
    {
        using ticket = act::ticket<std::uint64_t>;
        switch (form) {
        case method::at_once:
            server.bind("burn", [&setup](std::uint64_t call) { return setup.burn(call); });
            break;
        case method::ticket:
            worker.emplace(1);
            server.bind("burn", [this, &setup](ticket reply, std::uint64_t call) {
                asio::post(*worker, [&setup, call, reply = std::move(reply)]() mutable {
                    if (!reply.stopped()) {
                        std::move(reply).complete(setup.burn(call));
                    }
                });
            });
            break;
        case method::pool:
            pool.emplace(loop);
            server.bind("burn", [this, &setup](ticket reply, std::uint64_t call) {
                pool->run(std::move(reply), [&setup, call] { return setup.burn(call); });
            });
            break;
        case method::coroutine:
            server.bind("burn",
                        [&setup](std::uint64_t call) { return suspend_and_burn(setup, call); });
            break;
        }
    }

    void run(const std::stop_token& stop)
    {
        const std::stop_callback on_stop{stop, [this] { io.stop(); }};
        io.run();
    }

    asio::io_context io{1};
    act::proactor loop{io};
    std::optional<asio::thread_pool> worker;
    std::optional<act::thread_pool> pool;
    act::rpc::server server{loop};
};

struct act_client {
    void run(const act::rpc::client& client, caller& calls)
    {
        const auto start = [&](std::uint64_t call, clock::time_point deadline) {
            const auto on_reply = [&calls, call](const act::event<std::uint64_t>& reply) {
                if (reply.error == act::errc::timed_out || reply.error == act::errc::overloaded) {
                    calls.finish(call, std::nullopt);
                } else {
                    check(reply.error);
                    calls.finish(call, reply.value);
                }
            };
            client.async_call<std::uint64_t>(
                "burn", std::tuple{call},
                loop.by_index(on_reply, {.timeout = deadline - clock::now()}));
        };
        const auto keep_running = asio::make_work_guard(io);
        calls.run(start, [this](clock::time_point until) { io.run_until(until); });
    }

    asio::io_context io{1};
    act::proactor loop{io};
};

} // namespace

void act_directly(scenario& setup, method form)
{
    setup.run(
        [&](std::promise<std::string> address, std::stop_token stop) {
            act_server side{setup, form};
            address.set_value(side.server.listen("127.0.0.1:0").to_string());
            side.run(stop);
        },
        [](const std::string& address, caller& calls) {
            act_client side;
            side.run(act::rpc::client{side.loop, address}, calls);
        });
}

#ifdef BENCH_HAS_NATS
void act_over_nats(scenario& setup, method form)
{
    const act::test::nats_server nats;
    setup.run(
        [&](std::promise<std::string> address, std::stop_token stop) {
            act_server side{setup, form};
            const act::nats::service service{side.loop, act::nats::broker{nats.url()}, side.server,
                                             "bench"};
            service.async_wait_ready(side.loop.by_index([&](const act::event<void>& ready) {
                check(ready.error);
                address.set_value(nats.url());
            }));
            side.run(stop);
        },
        [](const std::string& url, caller& calls) {
            act_client side;
            side.run(act::nats::client{side.loop, act::nats::broker{url}, "bench"}, calls);
        });
}
#endif

} // namespace bench::overload
