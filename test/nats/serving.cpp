// How a service works through its queue, and what it makes of deadlines.

#include "bare_peer.hpp"
#include "nats/reply_subject.hpp"

#include <asio/post.hpp>

#include <functional>

namespace act::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE_METHOD(shop_fixture, "nats: a cancel does not wait behind a batch of requests")
{
    // The loop stands still while messages arrive, so the cancels come in the middle of a batch.
    bare_peer requester{*this, node, "answers.*"};
    const auto key = [](int number) { return fmt::format("answers.{:016}", number); };
    const auto send_and_wait = [&](const bare_message& outgoing) {
        requester.send(outgoing);
        std::this_thread::sleep_for(300ms);
    };
    requester.send({"shop.hold", "", key(1000)});
    run_until([&] { return shop.held.size() == 1; });
    int steps = 0;
    int steps_before_stop = 0;
    shop.held[0].on_cancel([&] { steps_before_stop = steps; });
    shop.server.bind("step", [&] {
        if (++steps == 1) {
            requester.send({"shop.note", packed(std::tuple{2, ""}), key(2000)});
            requester.send({"shop.act.cancel", key(2000)});
            requester.send({"shop.act.cancel", key(3000)});
            send_and_wait({"shop.act.cancel", key(1000)});
        }
        std::this_thread::sleep_for(2ms);
    });
    REQUIRE(!readiness_of(*shop.service));

    for (int number = 0; number < 300; ++number) {
        requester.send({"shop.step", "", key(number)});
    }
    send_and_wait({"shop.note", packed(std::tuple{1, ""}), key(3000)});
    run_until([&] { return steps != 0; });
    requester.send({"shop.note", packed(std::tuple{3, ""}), key(4000)});
    run_until([&] { return !shop.noted.empty(); });
    CHECK(shop.noted == std::vector{3});
    CHECK(shop.held[0].stopped());
    CHECK(steps_before_stop < 300);
}

TEST_CASE_METHOD(shop_fixture, "nats: a backlog of bad requests does not hold the loop")
{
    bare_peer requester{*this, node, "unused"};
    for (int each = 0; each < 40; ++each) {
        requester.send({"shop.echo", std::string(300'000, '\xc1')});
    }
    requester.send({"shop.echo", packed(std::tuple{1})});
    std::this_thread::sleep_for(200ms);

    int turns = 0;
    bool is_done = false;
    const std::function<void()> take_turn = [&] {
        ++turns;
        is_done = shop.echoed != 0;
        if (!is_done) {
            asio::post(io, take_turn);
        }
    };
    take_turn();
    run_until([&] { return is_done; });
    CHECK(turns >= 20);
}

TEST_CASE_METHOD(calling_fixture, "nats: a plain requester's call has the server's call_timeout")
{
    const nats_server node;
    shop_replica shop{*this, nats::broker{node.url()}, {.channel = {.call_timeout = 200ms}}};
    bare_peer requester{*this, node, "answers.>"};
    // The second has the shape of an act caller's, but gives no time.
    for (const char* const reply : {"answers.1", "answers.abcdefgh.0123456789abcdef"}) {
        requester.send({"shop.hold", "", reply});
        CHECK(requester.receive().headers["Nats-Service-Error-Code"] == "504");
    }
    CHECK(std::ranges::all_of(shop.held, [](const auto& call) { return call.stopped(); }));

    const nats::client client{loop, nats::broker{node.url()}, "shop"};
    shop.held.clear();
    start_call(client, "hold", args(), {}, {.timeout = timeout::never()});
    run_until([&] { return !shop.held.empty(); });
    CHECK(!shop.held[0].time_left().is_finite());
}

TEST_CASE_METHOD(shop_fixture, "nats: a call that a difference of clocks cuts short says so")
{
    // It passes each request on as a caller with another clock would have sent it.
    bare_peer relay{*this, node, "far.*"};
    const nats::client far{loop, broker, "far"};
    const auto call_with_clock = [&](const std::string& method, const rpc::value& params,
                                     std::chrono::milliseconds behind) {
        const recorder<rpc::value> seen;
        start_call(far, method, params, seen, {.timeout = 1min});
        const bare_message request = relay.receive();
        std::string reply{nats::detail::reply_subject{request.reply}.key()};
        nats::detail::reply_subject::append_times(reply, 1min, loop.wall_time() - behind);
        relay.send({"shop." + method, request.data, reply});
        run_until([&] { return seen.size() != 0; });
        return seen.only().error;
    };
    CHECK(!call_with_clock("echo", args(1), -1h));
    CHECK(!call_with_clock("echo", args(1), 5s));
    check_error(call_with_clock("echo", args(1), 61s), errc::timed_out, "max_clock_skew");
    CHECK(shop.echoed == 2);
    check_error(call_with_clock("hold", args(), 59'900ms), errc::timed_out, "responder's clock");

    shop.service.reset();
    rpc::server trusting{loop};
    trusting.bind("ring", [] {});
    const nats::service service{
        loop, broker, trusting, "shop", {.max_clock_skew = timeout::never()}};
    REQUIRE(!readiness_of(service));
    CHECK(!call_with_clock("ring", args(), 1h));
}

} // namespace
} // namespace act::test
