// Ending: idleness, drain, shutdown, and destruction at every point.

#include "wire_peer.hpp"

#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>
#include <asio/steady_timer.hpp>

#include <functional>

namespace act::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE_METHOD(loop_fixture, "an idle client lets io.run() return, and can be used again")
{
    wire_peer remote{*this};
    const rpc::client client{loop, remote.other_end(), {.hello = false}};
    for (int round = 0; round < 2; ++round) {
        run();
        const auto answered = begin_call(loop, client, "any");
        remote.send(array_of(1, remote.expect_request("any", array_of()), wire_nil, round));
        run();
        CHECK(answered.only().value.as<int>() == round);
    }
    const auto unanswered = begin_call(loop, client, "any", array_of(), {.timeout = 1ms});
    run();
    CHECK(unanswered.only().error == errc::timed_out);
    CHECK(client.is_connected());
}

TEST_CASE_METHOD(service_fixture, "a drain answers the calls being served, and refuses the rest")
{
    const rpc::client busy{loop, address};
    const rpc::client idle{loop, address};
    check_serves(idle);
    const auto served = begin_call(loop, busy, GENERATE("hold", "await"));
    ticket<rpc::value> work = take_held();

    const recorder<void> drained;
    const token draining = server->async_drain(loop.by_index(drained));
    CHECK(call(busy, "add", array_of(1, 2)).error == errc::shut_down);
    CHECK(call(idle, "add", array_of(1, 2)).error == errc::disconnected);
    CHECK(drained.size() == 0);

    SECTION("and completes after the last")
    {
        std::exchange(work, {}).complete(rpc::value::of(5));
        run();
        CHECK(served.only().value == rpc::value::of(5));
        CHECK(drained.only().error == std::error_code{});
    }
    SECTION("until it is cancelled")
    {
        loop.cancel(draining);
        run();
        CHECK(served.only().error == errc::disconnected);
        CHECK(drained.only().error == errc::cancelled);
        CHECK(work.stopped());
    }
    CHECK(closes == std::vector<act::error>{errc::shut_down, errc::shut_down});
    CHECK(server->connections() == 0);
}

TEST_CASE_METHOD(service_fixture, "a method that asks for the drain still answers")
{
    const recorder<void> drained;
    server->bind("quit", [&] {
        server->async_drain(loop.by_index(drained));
        return 1;
    });
    const rpc::client client{loop, address};
    const auto quit = begin_call(loop, client, "quit");
    run();
    CHECK(quit.only().value == rpc::value::of(1));
    CHECK(drained.only().error == std::error_code{});
}

TEST_CASE("a shutdown at any point returns every token, and refuses new calls")
{
    for (int steps = 0; steps < 25; ++steps) {
        CAPTURE(steps);
        service_fixture test;
        rpc::client client{test.loop, test.address, {.channel = {.stay_connected = true}}};
        test.bind_usual(client);
        const auto by_coroutine = begin_call(test.loop, client, "await");
        recorder<rpc::value> again;
        client.async_call<int>("hold", array_of(), test.loop.by_index([&](event<int>) {
            again = begin_call(test.loop, client, "hold");
        }));
        for (int step = 0; step < steps; ++step) {
            test.io.poll_one();
        }
        test.loop.shutdown();
        test.run();
        CHECK(by_coroutine.only().error == errc::shut_down);
        CHECK(again.only().error == errc::shut_down);
        CHECK(std::ranges::all_of(test.held, &any_ticket::stopped));
        CHECK(test.frames.use_count() == 1);
        CHECK(test.server->connections() == 0);
    }
}

/// A client and a server that call each other in every way, each part destructible by itself.
class busy_pair {
public:
    busy_pair()
    {
        for (rpc::methods* const owner : std::array<rpc::methods*, 2>{&*server, &*client}) {
            const bool& gone = owner == &*server ? server_gone : client_gone;
            const auto reach = [this, &gone] {
                CHECK_FALSE(gone);
                pass_point();
            };
            owner->bind("now", [reach] { reach(); });
            owner->bind("throw", [reach] {
                reach();
                throw explain(errc::failed, "thrown");
            });
            owner->bind("drop", [reach](ticket<void>) { reach(); });
            owner->bind("hold", [this, reach](ticket<void> reply) {
                reply.on_cancel([this] { pass_point(); });
                held_.push_back(std::move(reply));
                reach();
            });
            owner->bind("sleep", [reach, alive = alive]() -> asio::awaitable<void> {
                reach();
                asio::steady_timer timer{co_await asio::this_coro::executor, 1h};
                co_await timer.async_wait(asio::use_awaitable);
            });
            owner->on_open([this, reach](const rpc::peer& other) {
                peers.push_back(other);
                reach();
                call_everything(other);
            });
            owner->on_close([reach](const rpc::peer&, std::error_code) { reach(); });
            owner->on_notification_error([reach](const rpc::peer&, std::error_code) { reach(); });
        }
        client->bind("cycle", [self = rpc::peer{*client}, alive = alive] {});
        call_everything(*client);
    }

    /// Runs `act` at the given point: between two of Asio's handlers, or inside one of ours.
    /// False if the conversation has fewer points than that.
    bool run_to(int point, std::function<void()> act)
    {
        points_left_ = point;
        act_ = std::move(act);
        pass_point();
        while (act_ && answered_ < 3 * 3) {
            REQUIRE(io->run_one_for(loop_fixture::patience) == 1);
            pass_point();
        }
        return !std::exchange(act_, {});
    }

    void destroy_server()
    {
        if (!std::exchange(server_gone, true)) {
            server.reset();
        }
    }

    void destroy_client()
    {
        if (!std::exchange(client_gone, true)) {
            client.reset();
        }
    }

    void run_out()
    {
        io->restart();
        io->run_for(loop_fixture::patience);
        REQUIRE(io->stopped());
    }

    /// Copies are in the methods and in the calling coroutines.
    std::shared_ptr<int> alive = std::make_shared<int>();
    std::optional<asio::io_context> io{std::in_place};
    std::optional<proactor> loop{std::in_place, *io};
    std::unique_ptr<rpc::server> server = std::make_unique<rpc::server>(*loop);
    std::unique_ptr<rpc::client> client =
        std::make_unique<rpc::client>(*loop, server->listen("127.0.0.1:0"));
    std::vector<rpc::peer> peers;
    bool server_gone = false;
    bool client_gone = false;

private:
    static asio::awaitable<void> await_hold(rpc::peer callee,
                                            [[maybe_unused]] std::shared_ptr<int> alive)
    {
        const rpc::value none = array_of();
        co_await callee.async_call<void>("hold", none, asio::use_awaitable);
    }

    void call_everything(const rpc::peer& callee)
    {
        if (!loop) {
            return;
        }
        asio::co_spawn(*io, await_hold(callee, alive), asio::detached);
        for (const std::string_view method : {"hold", "sleep", "drop", "throw", "now"}) {
            static_cast<void>(callee.notify(method, array_of()));
            callee.async_call<void>(method, array_of(), loop->by_index([this](event<void>) {
                ++answered_;
                pass_point();
            }));
        }
    }

    void pass_point()
    {
        if (act_ && points_left_-- == 0) {
            std::exchange(act_, {})();
        }
    }

    std::vector<ticket<void>> held_;
    int answered_ = 0;
    int points_left_ = 0;
    std::function<void()> act_;
};

enum class victim { server, client, connections, proactor };

TEST_CASE("a server, client, connection or proactor can go at any point, even inside a method")
{
    const victim chosen =
        GENERATE(victim::server, victim::client, victim::connections, victim::proactor);
    // Without its proactor nothing cancels a coroutine's timer, which goes with the io_context.
    const bool runs_out = GENERATE(true, false) && chosen != victim::proactor;
    const std::size_t descriptors = open_descriptors();
    int point = 0;
    for (bool reached = true; reached; ++point) {
        CAPTURE(chosen, runs_out, point);
        busy_pair pair;
        reached = pair.run_to(point, [&] {
            if (chosen == victim::server) {
                pair.destroy_server();
            } else if (chosen == victim::client) {
                pair.destroy_client();
            } else if (chosen == victim::connections) {
                std::ranges::for_each(std::vector{pair.peers}, &rpc::peer::close);
            } else {
                pair.loop.reset();
            }
        });
        pair.peers.clear();
        for (int step = 0; step < 20; ++step) {
            pair.io->poll_one();
        }
        pair.destroy_client();
        pair.destroy_server();
        if (runs_out) {
            pair.run_out();
            CHECK(pair.loop->stats().pending == 0);
        }
        pair.peers.clear();
        pair.loop.reset();
        pair.io.reset();
        CHECK(pair.alive.use_count() == 1);
        REQUIRE(open_descriptors() == descriptors);
    }
    CHECK(point > 40);
}

TEST_CASE_METHOD(service_fixture, "a client that had lost its connection lets go of its methods")
{
    const auto alive = std::make_shared<int>();
    std::optional<rpc::client> client{std::in_place, loop, address};
    client->bind("cycle", [self = rpc::peer{*client}, alive] {});
    check_serves(*client);
    server.reset();
    run();
    client.reset();
    CHECK(alive.use_count() == 1);
}

TEST_CASE_METHOD(service_fixture, "a hook may destroy the server when the input has just ended")
{
    server->bind("fail_soon", []() -> asio::awaitable<void> {
        throw std::runtime_error{"soon"};
        co_return;
    });
    server->on_notification_error([this](const rpc::peer&, std::error_code) { server.reset(); });
    wire_peer remote{*this, *server};
    remote.expect_silence();
    remote.send(array_of(2, "fail_soon", array_of()));
    remote.end_output();
    remote.expect_end();
    CHECK_FALSE(server);
}

} // namespace
} // namespace act::test
