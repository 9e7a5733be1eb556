#include "fixture.hpp"

#include <array>
#include <functional>
#include <set>

namespace act::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE_METHOD(shop_fixture, "nats: no call that expired behind a paused broker ever runs")
{
    CHECK(!call(client, "echo", args(1)).error);
    node.pause();
    // These fill the socket, however slowly this runs, so the rest wait here.
    for (int each = 0; each < 100; ++each) {
        start_call(client, "echo", args(std::string(400'000, 'x'), 0), {},
                   {.timeout = timeout::never()});
        io.poll();
    }
    const recorder<rpc::value> seen;
    for (int number = 0; number < 100; ++number) {
        start_call(client, "note", args(number, ""), seen, {.timeout = 50ms});
        io.poll();
    }
    const token cancelled = start_call(client, "note", args(100, ""), seen, {.timeout = 1h});
    start_call(client, "note", args(101, ""), seen, {.timeout = 1h});
    start_call(client, "hold", args(), {}, {.timeout = 1h});
    run_until([&] { return seen.size() == 100; });
    loop.cancel(cancelled);
    let_pass(300ms);

    node.resume();
    run_until([&] { return shop.held.size() == 1 && seen.size() == 102; });
    CHECK(shop.noted == std::vector{101});
    CHECK(shop.held[0].time_left().duration() <= 1h - 300ms);
}

TEST_CASE_METHOD(shop_fixture, "nats: what waits for a paused broker is bounded")
{
    const nats::client small{loop, broker, "shop", {.channel = {.max_queued = 2 << 20}}};
    CHECK(!call(small, "echo", args(1)).error);
    node.pause();
    const recorder<rpc::value> seen;
    for (int number = 0; number < 200 && seen.size() == 0; ++number) {
        start_call(small, "note", args(number, std::string(400'000, 'x')), seen);
        io.poll();
    }
    run_until([&] { return seen.size() != 0; });
    CHECK(seen.events().front().error == errc::overloaded);
    node.resume();
}

TEST_CASE_METHOD(calling_fixture, "nats: everything can be destroyed while the broker is paused")
{
    nats_server node;
    const timeout forever = timeout::never();
    const nats::broker_options patient{.connect_timeout = forever, .peer_timeout = forever};
    const rpc::options hasty{.channel = {.close_timeout = 10ms}};
    const std::size_t descriptors = open_descriptors();
    const recorder<rpc::value> seen;
    {
        const nats::broker connected{node.url(), patient};
        const shop_replica shop{*this, connected, hasty};
        const nats::client client{loop, connected, "shop", hasty};
        node.pause();
        const nats::client connecting{loop, nats::broker{node.url(), patient}, "shop", hasty};
        for (int each = 0; each < 20; ++each) {
            start_call(client, "echo", args(std::string(1'000'000, 'x')), seen);
        }
        start_call(connecting, "echo", args(1), seen);
        let_pass(50ms);
    }
    run();
    CHECK(seen.size() == 21);
    node.resume();
    run_until([&] { return open_descriptors() == descriptors; });
}

TEST_CASE_METHOD(shop_fixture,
                 "nats: a lost broker ends the calls in flight, and nothing is sent later")
{
    const recorder<rpc::value> in_flight;
    start_call(client, "hold", args(), in_flight, {.timeout = timeout::never()});
    run_until([&] { return shop.held.size() == 1; });
    node.kill();
    run_until([&] { return in_flight.size() != 0; });
    check_error(in_flight.only().error, errc::disconnected, node.url());
    check_error(call(client, "note", args(1, "")).error, errc::disconnected, "cannot connect");
    CHECK(call(client, "note", args(2, ""), {.timeout = 1ms}).error);

    const child_process restarted = node.successor();
    call_until_answered(client);
    CHECK(shop.noted.empty());
    CHECK(shop.held.size() == 1);
    CHECK(broker.server() == node.url());
}

TEST_CASE_METHOD(calling_fixture, "nats: calls go on through a cluster that loses their node")
{
    const bool is_paused = GENERATE(false, true);
    nats_cluster nodes;
    // It is told of one node, and learns of the others.
    const nats::broker moving{nodes[0].url(), {.connect_timeout = 1s, .peer_timeout = 1s}};
    shop_replica shop{*this, nats::broker{nodes[1].url()}};
    const nats::client client{loop, moving, "shop"};
    call_until_answered(client);
    call_until_answered(nats::client{loop, nats::broker{nodes[2].url()}, "shop"});
    call_until_answered(client);

    // 64 calls are in flight throughout.
    std::vector<int> endings;
    std::set<int> answered;
    std::size_t enough = 100'000;
    const std::function<void()> call_next = [&] {
        const auto number = static_cast<int>(endings.size());
        endings.push_back(0);
        const auto on_end = [&, number](const event<void>& done) {
            ++endings[static_cast<std::size_t>(number)];
            CHECK((!done.error || done.error == errc::disconnected ||
                   done.error == errc::no_responders));
            if (!done.error) {
                answered.insert(number);
            }
            if (answered.size() < enough) {
                call_next();
            }
        };
        client.async_call<void>("note", std::tuple{number, ""}, loop.by_index(on_end));
    };
    for (int each = 0; each < 64; ++each) {
        call_next();
    }
    run_until([&] { return answered.size() >= 500; });
    is_paused ? nodes[0].pause() : nodes[0].kill();
    enough = answered.size() + 1000;
    run_until([&] { return std::ranges::count(endings, 0) == 0; });
    CHECK(moving.server() != nodes[0].url());
    nodes[0].resume();
    call_until_answered(client);

    CHECK(answered.size() >= enough);
    CHECK(std::ranges::max(endings) == 1);
    const std::set<int> run_once{shop.noted.begin(), shop.noted.end()};
    CHECK(run_once.size() == shop.noted.size());
    CHECK(std::ranges::includes(run_once, answered));
}

TEST_CASE_METHOD(calling_fixture, "nats: a service that loses its node still answers, from another")
{
    nats_cluster nodes;
    const nats::broker moving{nodes[0].url()};
    shop_replica shop{*this, moving};
    const nats::client client{loop, nats::broker{nodes[1].url()}, "shop"};
    const nats::client third{loop, nats::broker{nodes[2].url()}, "shop"};
    call_until_answered(client);
    call_until_answered(third);
    const recorder<rpc::value> seen;
    start_call(client, "hold", args(), seen);
    run_until([&] { return shop.held.size() == 1; });

    nodes[0].kill();
    call_until_answered(client);
    std::move(shop.held[0]).complete(7);
    run_until([&] { return seen.size() != 0; });
    CHECK(seen.only().value.as<int>() == 7);
}

TEST_CASE_METHOD(shop_fixture, "nats: a client that is moved into a plain one keeps its hook")
{
    act::error reported;
    rpc::client plain = nats::client{loop, broker, "shop"};
    plain.on_notification_error([&](const rpc::peer&, act::error error) { reported = error; });
    CHECK(!plain.notify("two words", std::tuple{}));
    run_until([&] { return static_cast<bool>(reported); });
    CHECK(reported == errc::bad_arguments);
}

TEST_CASE_METHOD(shop_fixture, "nats: each notification that may be lost is reported once")
{
    std::vector<act::error> errors;
    client.on_notification_error(
        [&](const rpc::peer&, act::error error) { errors.push_back(error); });
    CHECK(!client.notify("note", args(0, "")));
    run_until([&] { return shop.noted.size() == 1; });
    // The second round trip begins after the first has confirmed the notification.
    const shop_replica beside{*this, broker};
    REQUIRE(!readiness_of(*beside.service));

    node.pause();
    CHECK(!client.notify("note", args(1, "")));
    CHECK(!client.notify("note", args(2, "")));
    let_pass(50ms);
    node.kill();
    run_until([&] { return errors.size() >= 2; });
    CHECK(!client.notify("note", args(3, "")));
    run_until([&] { return errors.size() >= 3; });
    check_error(errors[0], errc::disconnected, node.url());
    check_error(errors[2], errc::disconnected, "cannot connect");

    const child_process restarted = node.successor();
    call_until_answered(client);
    CHECK(errors.size() == 3);
}

TEST_CASE_METHOD(calling_fixture, "nats: what is closed during an outage is freed during it")
{
    nats_server node;
    node.kill();
    const nats::broker broker{node.url()};
    auto captured = std::make_shared<int>();
    const std::weak_ptr watched{captured};
    {
        rpc::server server{loop};
        server.bind("echo", [captured = std::move(captured)] {});
        const nats::service service{loop, broker, server, "shop"};
        const nats::client client{loop, broker, "shop"};
        CHECK(!client.notify("echo", args()));
    }
    run();
    CHECK(watched.expired());
    CHECK(broker.last_error() == errc::disconnected);
}

TEST_CASE_METHOD(calling_fixture, "nats: an idle client gives up on a server that keeps closing")
{
    const nats_server node{"max_control_line: 256"};
    const nats::broker broker{node.url(), {.inbox_prefix = std::string(300, 'x')}};
    const nats::client client{loop, broker, "shop"};
    run();
    check_error(broker.last_error(), errc::disconnected, "ontrol");
}

TEST_CASE_METHOD(calling_fixture,
                 "nats: a service that starts on a dead server gets ready on another")
{
    std::array<nats_server, 2> nodes;
    const nats::broker broker{nodes[0].url() + ',' + nodes[1].url()};
    const nats::client client{loop, broker, "shop"};
    CHECK(call(client, "echo").error == errc::no_responders);
    nats_server& first = nodes[broker.server() == nodes[0].url() ? 0 : 1];
    first.pause();
    rpc::server server{loop};
    const nats::service service{loop, broker, server, "shop"};
    const recorder<void> ready;
    service.async_wait_ready(loop.by_index(ready));
    let_pass(20ms);
    first.kill();
    run_until([&] { return ready.size() == 1; });
    CHECK(!ready.only().error);
}

TEST_CASE_METHOD(calling_fixture, "nats: a stalled broker does not close a service")
{
    nats_server node;
    const nats::broker patient{node.url(), {.peer_timeout = timeout::never()}};
    shop_replica shop{*this, patient, {.channel = {.peer_timeout = 20ms}}};
    std::vector<ticket<std::string>> held;
    shop.server.bind("fetch", [&](ticket<std::string> call) { held.push_back(std::move(call)); });
    REQUIRE(!readiness_of(*shop.service));
    const nats::client client{loop, patient, "shop"};
    const recorder<rpc::value> seen;
    for (int each = 0; each < 40; ++each) {
        start_call(client, "fetch", args(), seen);
    }
    run_until([&] { return held.size() == 40; });
    node.pause();
    for (ticket<std::string>& call : held) {
        std::move(call).complete(std::string(800'000, 'x'));
    }
    let_pass(400ms);
    node.resume();
    REQUIRE(shop.server.connections() == 1);
    run_until([&] { return seen.size() == 40; });
    CHECK(std::ranges::none_of(seen.events(), [](const auto& each) { return bool{each.error}; }));
}

} // namespace
} // namespace act::test
