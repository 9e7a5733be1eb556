#include "fixture.hpp"
#include "support/shop_errors.hpp"

#include <act/inspect/inspector.hpp>

#include <asio/post.hpp>
#include <asio/use_awaitable.hpp>

#include <functional>
#include <set>

namespace act::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE_METHOD(shop_fixture, "nats: one server answers on a subject and on a socket")
{
    shop.server.bind("cart.add", [](int a, int b) -> asio::awaitable<int> { co_return a + b; });
    REQUIRE(!readiness_of(*shop.service));
    const rpc::client direct{loop, shop.server.listen("127.0.0.1:0")};
    const rpc::client dialled{loop, "nats:shop", broker.dialling()};
    for (const rpc::peer& each : std::vector<rpc::peer>{client, direct, dialled}) {
        CHECK(call(each, "cart.add", args(1, 2)).value.as<int>() == 3);
        check_error(call(each, "cart.add", args(1)).error, errc::bad_arguments, "takes 2");
    }
}

TEST_CASE_METHOD(shop_fixture, "nats: replicas share the calls, and each is answered once")
{
    const shop_replica second{*this, broker};
    constexpr std::size_t count = 5000;
    const recorder<rpc::value> seen;
    for (std::size_t number = 0; number < count; ++number) {
        start_call(client, "echo", args(number), seen);
    }
    run_until([&] { return seen.size() == count; });
    std::set<std::size_t> answers;
    for (const auto& each : seen.events()) {
        answers.insert(each.value.as<std::size_t>());
    }
    CHECK(answers.size() == count);
    CHECK(shop.echoed + second.echoed == count);
    CHECK(std::min(shop.echoed, second.echoed) > 0);
    CHECK(client.strays() == 0);
}

TEST_CASE_METHOD(shop_fixture, "nats: an error keeps its kind and its exact text")
{
    const std::string text = GENERATE(as<std::string>{}, "plain", " two\r\nInjected: lines ", "",
                                      std::string(20'000, 'x'), std::string{"a\0b", 3});
    shop.server.bind("fail", [&] { throw explain(errc::expired, text); });
    REQUIRE(!readiness_of(*shop.service));
    const act::error error = call(client, "fail").error;
    CHECK(error == errc::expired);
    CHECK_THAT(error.message(), contains(text));
}

TEST_CASE_METHOD(shop_fixture, "nats: no responders is an error of its own, that needs no deadline")
{
    const options forever{.timeout = timeout::never()};
    check_error(call(client, "absent", args(), forever).error, errc::no_responders, "nats:shop");
    shop.server.bind_any([](const rpc::request& any) { return std::string{any.method}; });
    REQUIRE(!readiness_of(*shop.service));
    CHECK(call(client, "absent.too").value.as<std::string>() == "absent.too");
    CHECK(call(client, "echo", args(7)).value.as<int>() == 7);
    CHECK(shop.echoed == 1);
    CHECK(client.strays() == 0);
}

TEST_CASE_METHOD(shop_fixture, "nats: a bad subject or method is refused, alone")
{
    for (const auto& [name, cause] :
         std::vector<std::pair<std::string, std::string>>{{"echo x", "space"},
                                                          {"echo\r\nPUB shop.echo 0", "control"},
                                                          {"", "empty"},
                                                          {"a..b", "empty"},
                                                          {"*", "wildcard"},
                                                          {"a.>", "wildcard"},
                                                          {std::string(5000, 'x'), "1024"}}) {
        check_error(call(client, name, args(1)).error, errc::bad_arguments, cause);
        CHECK_THROWS_WITH((nats::client{loop, broker, name}), contains(cause));
        CHECK_THROWS_WITH((nats::service{loop, broker, shop.server, name}), contains(cause));
        CHECK_THROWS_WITH(shop.server.bind(name, [] {}), contains(cause));
    }
    CHECK(call(client, "act.cancel").error == errc::unknown_method);
    CHECK(!call(client, "echo", args(1)).error);
    CHECK(shop.echoed == 1);
    CHECK(!broker.last_error());
}

TEST_CASE("nats: a payload over the server's own limit fails alone, either way")
{
    shop_fixture test{"max_payload: 1000"};
    test.shop.server.bind("grow", [](std::size_t size) { return std::string(size, 'x'); });
    test.shop.server.bind("fail", [] { throw explain(errc::failed, std::string(600, 'x')); });
    REQUIRE(!test.readiness_of(*test.shop.service));
    const auto echo = [&](std::size_t size) {
        return test.call(test.client, "echo", test.args(std::string(size, 'x'))).error;
    };
    check_error(echo(997), errc::too_large, "1001 bytes, over the broker's limit of 1000");
    check_error(test.call(test.client, "grow", test.args(998)).error, errc::too_large, "1001");
    // Its body fits, but not with its headers.
    CHECK(test.call(test.client, "fail").error == errc::too_large);
    CHECK(!echo(996));
    CHECK(test.shop.echoed == 1);
}

TEST_CASE_METHOD(shop_fixture, "nats: an error keeps its own category and its details")
{
    const rpc::value details = rpc::value::of(std::string(10'000, '\n'));
    shop.server.bind(
        "take", [&] { throw rpc::with_details(explain(out_of_stock(), "no\npears"), details); });
    REQUIRE(!readiness_of(*shop.service));
    const act::error error = call(client, "take").error;
    CHECK(error == out_of_stock());
    CHECK(error.message() == "no\npears");
    CHECK(rpc::details_of(error) == details);
}

TEST_CASE_METHOD(shop_fixture, "nats: the very first call brings its remaining time")
{
    start_call(client, "hold", args(), {}, {.timeout = 1h});
    start_call(client, "hold", args(), {}, {.timeout = timeout::never()});
    run_until([&] { return shop.held.size() == 2; });
    CHECK(shop.held[0].time_left().duration() > 59min);
    CHECK(shop.held[0].time_left().duration() <= 1h + 1ms);
    CHECK(!shop.held[1].time_left().is_finite());
}

TEST_CASE_METHOD(shop_fixture,
                 "nats: a cancel reaches the replica that has the call, and no other call")
{
    const shop_replica second{*this, broker};
    const nats::client other{loop, broker, "shop"};
    const recorder<rpc::value> seen;
    std::vector<token> mine;
    for (int each = 0; each < 20; ++each) {
        mine.push_back(start_call(client, "hold", args(), seen, {.timeout = 1h}));
        start_call(other, "hold", args(), {}, {.timeout = 1h}); // It has the same ids.
    }
    run_until([&] { return shop.held.size() + second.held.size() == 40; });
    const auto stopped = [&] {
        return std::ranges::count_if(shop.held, &ticket<int>::stopped) +
               std::ranges::count_if(second.held, &ticket<int>::stopped);
    };
    for (const token each : mine) {
        loop.cancel(each);
    }
    run_until([&] { return stopped() >= 20; });
    CHECK(!call(client, "echo", args(1)).error);
    CHECK(stopped() == 20);
    CHECK(seen.size() == 20);

    other.close();
    run_until([&] { return stopped() == 40; });
}

TEST_CASE_METHOD(shop_fixture, "nats: a trace goes on at the responder")
{
    const inspector inspected{loop, {.trace_capacity = 100}};
    CHECK(!call(client, "echo", args(1), {.label = "asked"}).error);
    const std::vector<trace_span> spans = inspected.trace().spans;
    const auto asked = std::ranges::find(spans, "asked", &trace_span::label);
    const auto served = std::ranges::find_if(spans, &trace_span::parent_is_remote);
    REQUIRE((asked != spans.end() && served != spans.end()));
    CHECK(served->trace == asked->trace);
    CHECK(served->parent == asked->id);
}

TEST_CASE_METHOD(shop_fixture, "nats: notifications arrive in order, or go to the hook")
{
    std::vector<errc> refusals;
    client.on_notification_error(
        [&](const rpc::peer&, act::error error) { refusals.push_back(kind_of(error)); });
    const nats::client moved{std::move(client)}; // The hook goes with it.
    CHECK(!moved.notify("no te", args(0, "")));
    CHECK(!moved.notify("note", args(0, std::string(2 << 20, 'x'))));
    CHECK(!moved.notify("note", args(1, "")));
    CHECK(!moved.notify("note", args(2, "")));
    CHECK(!call(moved, "echo", args(1)).error);
    CHECK(shop.noted == std::vector{1, 2});
    CHECK(refusals == std::vector{errc::bad_arguments, errc::too_large});
}

TEST_CASE_METHOD(shop_fixture,
                 "nats: an idle client lets the loop return, once its notifications have left")
{
    {
        asio::io_context own_io;
        const proactor own{own_io};
        const nats::client brief{own, nats::broker{node.url()}, "shop"};
        CHECK(!brief.notify("note", args(1, "")));
        own_io.run_for(patience);
        CHECK(own_io.stopped());
    }
    run_until([&] { return shop.noted.size() == 1; });
}

TEST_CASE_METHOD(shop_fixture, "nats: at a shutdown a notification is sent, or else reported")
{
    const bool is_connected = GENERATE(false, true);
    asio::io_context own_io;
    const proactor own{own_io};
    nats::client brief{own, broker, "shop"};
    std::size_t reported = 0;
    brief.on_notification_error([&](const rpc::peer&, const act::error&) { ++reported; });
    if (is_connected) {
        own_io.run();
        own_io.restart();
    }
    CHECK(!brief.notify("note", args(1, "")));
    own.shutdown();
    own_io.run();
    run_until([&] { return is_connected ? shop.noted.size() == 1 : reported == 1; });
}

TEST_CASE_METHOD(calling_fixture, "nats: a wait for readiness does not stall a service's backlog")
{
    const nats_server node;
    const nats::broker broker{node.url()};
    shop_replica shop{*this, broker, {.channel = {.max_unread_replies = 10}}};
    const nats::client client{loop, broker, "shop"};
    const recorder<rpc::value> seen;
    for (int each = 0; each < 20; ++each) {
        start_call(client, "echo", args(each), seen);
    }
    const std::function<void()> probe = [&] {
        shop.service->async_wait_ready(loop.by_index([](const event<void>&) {}));
        if (seen.size() != 20) {
            asio::post(io, probe);
        }
    };
    probe();
    run_until([&] { return seen.size() == 20; });
    io.poll();
    CHECK(shop.echoed == 20);
}

TEST_CASE_METHOD(shop_fixture, "nats: what a broker cannot carry is a clear error")
{
    act::error notified;
    shop.server.bind("back", [&](ticket<int> reply, const rpc::request& asked) {
        notified = asked.caller().notify("hello", args());
        asked.caller().forward_call(std::move(reply), "hello", args());
    });
    shop.server.bind("stream", [&](ticket<int> items) {
        CHECK(items.emit(1) == emitted::accepted);
        shop.held.push_back(std::move(items));
    });
    REQUIRE(!readiness_of(*shop.service));
    check_error(call(client, "back").error, errc::unsupported, "cannot be called back");
    CHECK(notified == errc::unsupported);
    check_error(call(client, "stream").error, errc::unsupported, "streams");
    run_until([&] { return shop.held.at(0).stopped(); });

    CHECK_THROWS_WITH(shop.server.listen("nats:shop"), contains("service"));
    const rpc::client unconnected{loop, "nats:shop"};
    CHECK(call(unconnected, "echo").error == errc::disconnected);
    CHECK_THAT(unconnected.close_reason().message(), contains("dialling"));
}

TEST_CASE_METHOD(shop_fixture,
                 "nats: a replica that drains answers its calls, and leaves new ones to the others")
{
    const recorder<rpc::value> seen;
    start_call(client, "hold", args(), seen);
    run_until([&] { return shop.held.size() == 1; });
    const shop_replica second{*this, broker};

    const recorder<void> drained;
    shop.server.async_drain(loop.by_index(drained));
    run_until([&, in_a_row = 0]() mutable {
        const act::error error = in_a_row < 50 ? call(client, "echo", args(1)).error : act::error{};
        CHECK((!error || error == errc::shut_down));
        in_a_row = error ? 0 : in_a_row + 1;
        return in_a_row >= 50;
    });
    CHECK(drained.size() == 0);
    std::move(shop.held[0]).complete(5);
    run_until([&] { return drained.size() != 0 && seen.size() != 0; });
    CHECK(!drained.only().error);
    CHECK(seen.only().value.as<int>() == 5);
    CHECK(readiness_of(*shop.service) == errc::shut_down);
}

TEST_CASE_METHOD(shop_fixture, "nats: a service that is destroyed tells its callers")
{
    const recorder<rpc::value> seen;
    start_call(client, "hold", args(), seen, {.timeout = timeout::never()});
    run_until([&] { return shop.held.size() == 1; });
    shop.service.reset();
    run_until([&] { return seen.size() != 0; });
    CHECK(seen.only().error == errc::shut_down);
    CHECK(shop.held[0].stopped());
    run_until([&] { return shop.server.connections() == 0; });
}

TEST_CASE_METHOD(shop_fixture, "nats: requests that expire behind a slow method never run")
{
    int begun = 0;
    shop.server.bind("slow", [&] {
        ++begun;
        std::this_thread::sleep_for(400ms); // Past the deadline, and the allowance for skew.
    });
    REQUIRE(!readiness_of(*shop.service));
    const recorder<rpc::value> seen;
    for (int each = 0; each < 10; ++each) {
        start_call(client, "slow", args(), seen, {.timeout = 250ms});
    }
    run_until([&] { return seen.size() == 10; });
    CHECK(!call(client, "echo", args(1)).error);
    CHECK(begun <= 1);
}

TEST_CASE_METHOD(shop_fixture, "nats: a service that falls too far behind refuses calls")
{
    // The first call uses up the slice of time, so the others of that read have to wait.
    rpc::server behind{loop};
    behind.bind("take", [](std::string_view) { std::this_thread::sleep_for(5ms); });
    const nats::broker tight{node.url(), {.max_unread = 1000}};
    const nats::service served{loop, tight, behind, "behind"};
    REQUIRE(!readiness_of(served));
    const nats::client caller{loop, tight, "behind"};

    const recorder<rpc::value> seen;
    for (int each = 0; each < 100; ++each) {
        start_call(caller, "take", args(std::string(100, 'x')), seen);
    }
    run_until([&] { return seen.size() == 100; });
    const auto refused = std::ranges::count_if(
        seen.events(), [](const auto& each) { return each.error == errc::overloaded; });
    const auto answered =
        std::ranges::count_if(seen.events(), [](const auto& each) { return !each.error; });
    CHECK(refused >= 50);
    CHECK(answered >= 4);
    CHECK(refused + answered == 100);
}

} // namespace
} // namespace act::test
