// MessagePack-RPC through the public API, with default settings.

#include "calls/asio_sides.hpp"
#include "calls/contenders.hpp"
#include "calls/echo.hpp"
#include "calls/window.hpp"
#include "harness/check.hpp"

#include <act/act.hpp>
#include <act/rpc.hpp>

#include <asio/awaitable.hpp>
#include <asio/co_spawn.hpp>
#include <asio/post.hpp>
#include <asio/use_awaitable.hpp>

#include <exception>
#include <string_view>
#include <tuple>

namespace bench::calls {
namespace {

class act_echo {
public:
    act_echo(trial& run, std::size_t in_flight) : calls_{run, in_flight}
    {
        server_.bind("echo", [](std::string_view text) { return text; });
    }

    /// Calls `start` once for each place in the window, on the client's thread.
    void run(void (act_echo::*start)())
    {
        asio::post(sides_.client, [this, start] {
            for (std::size_t i = 0; i < calls_.size(); ++i) {
                (this->*start)();
            }
        });
        sides_.run();
        calls_.check_drained();
    }

    void call()
    {
        const auto number = calls_.next_call();
        const auto request = payload_of(number);
        const auto on_reply = [this, number](const act::event<payload>& reply) {
            check(reply.error);
            if (calls_.replied(number, reply.value)) {
                call();
            } else {
                stop_if_drained();
            }
        };
        client_.async_call<payload>("echo", std::tuple{view_of(request)},
                                    loop_.by_index(on_reply, {.timeout = deadline}));
    }

    void spawn_caller()
    {
        asio::co_spawn(sides_.client, keep_calling(), [](const std::exception_ptr& failure) {
            if (failure) {
                std::rethrow_exception(failure);
            }
        });
    }

private:
    asio::awaitable<void> keep_calling()
    {
        for (bool more = true; more;) {
            const auto number = calls_.next_call();
            const auto request = payload_of(number);
            const auto reply = co_await client_.async_call<payload>(
                "echo", std::tuple{view_of(request)},
                loop_.with({.timeout = deadline}, asio::use_awaitable));
            more = calls_.replied(number, reply);
        }
        stop_if_drained();
    }

    void stop_if_drained()
    {
        if (calls_.drained()) {
            loop_.shutdown();
        }
    }

    asio_sides sides_;
    alignas(cache_line) act::proactor server_loop_{sides_.server};
    act::rpc::server server_{server_loop_};
    alignas(cache_line) act::proactor loop_{sides_.client};
    act::rpc::client client_{loop_, server_.listen("127.0.0.1:0")};
    window calls_;
};

} // namespace

void act_callbacks(trial& run, std::size_t in_flight)
{
    act_echo{run, in_flight}.run(&act_echo::call);
}

void act_coroutines(trial& run, std::size_t in_flight)
{
    act_echo{run, in_flight}.run(&act_echo::spawn_caller);
}

} // namespace bench::calls
