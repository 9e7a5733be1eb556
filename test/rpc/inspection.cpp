// What an inspector sees of calls, and what it adds to the wire.

#include "wire_peer.hpp"

#include <act/inspect.hpp>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

namespace act::test {
namespace {

using namespace std::chrono_literals;

trace_span span_named(const inspector& inspected, std::string_view name)
{
    const trace recorded = inspected.trace();
    const auto found = std::ranges::find(recorded.spans, name, &trace_span::label);
    CAPTURE(name);
    REQUIRE(found != recorded.spans.end());
    return *found;
}

/// It connects upstream at its first call, which is thus the first of both connections.
void forward_all(const initiator& loop, rpc::server& gateway, const endpoint& where)
{
    gateway.bind_any([loop, where, upstream = std::shared_ptr<rpc::client>{}](
                         ticket<rpc::value> call, const rpc::request& request) mutable {
        upstream = upstream ? upstream : std::make_shared<rpc::client>(loop, where);
        upstream->async_call<rpc::value>(request.method, request.params,
                                         on_behalf_of(loop, std::move(call)));
    });
}

TEST_CASE_METHOD(service_fixture, "the library's operations name themselves")
{
    const inspector inspected{loop};
    const rpc::client client{loop, address};
    timer_service timers{loop};
    registry references{loop};
    const registration cart = references.add<rpc::value>("cart", [](const auto& /*done*/) {});
    const reference issued = references.issue("cart", "1");
    timers.async_wait(1h, loop.by_index(recorder<void>{}));
    begin_call(loop, client, "hold", array_of(), {.label = "mine"});
    client.async_call<rpc::value>("await", array_of(), references.by_reference("cart", "2"));
    run_until([&] { return held.size() == 2; });

    std::vector<std::pair<std::string, bool>> listed;
    for (const pending_operation& each : inspected.pending().operations) {
        listed.emplace_back(each.label, each.kind == token_kind::reference);
    }
    CHECK(listed == decltype(listed){{"reference cart", true},
                                     {"timer", false},
                                     {"mine", false},
                                     {"call await", true},
                                     {"serve hold", false},
                                     {"serve await", false},
                                     {"", false}});
}

TEST_CASE_METHOD(service_fixture, "one trace follows a call through a gateway")
{
    const proactor near{io};
    const proactor middle{io};
    const bool middle_traces = GENERATE(true, false);
    const bool is_first_call = GENERATE(true, false);
    const std::string method = GENERATE("add", "hold", "missing");
    const inspector at_client{near, {.trace_capacity = 10}};
    const inspector at_gateway{middle, {.trace_capacity = middle_traces ? 10U : 0U}};
    const inspector at_back_end{loop, {.trace_capacity = 10}};
    rpc::server gateway{middle};
    forward_all(middle, gateway, address);
    const rpc::client client{near, gateway.listen("127.0.0.1:0")};
    if (!is_first_call) {
        outcome(begin_call(near, client, "echo", array_of(1)));
    }

    const auto reply = begin_call(near, client, method, array_of());
    if (method == "hold") {
        take_held().complete({});
    }
    const act::error error = outcome(reply).error;
    const trace_span called = span_named(at_client, "call " + method);
    const trace_span served = span_named(at_back_end, "serve " + method);
    CHECK(served.trace == called.trace);
    CHECK(served.parent_is_remote);
    CHECK(served.outcome == (error ? kind_of(error) : errc{}));
    if (middle_traces) {
        const trace_span in = span_named(at_gateway, "serve " + method);
        const trace_span out = span_named(at_gateway, "call " + method);
        CHECK(in.parent == called.id);
        CHECK(out.parent == in.id);
        CHECK(served.parent == out.id);
    } else {
        CHECK(served.parent == called.id);
    }
}

TEST_CASE_METHOD(service_fixture,
                 "only an act peer is sent a trace, and only for a call that is sent")
{
    const inspector inspected{loop, {.trace_capacity = 10}};
    wire_peer remote{*this};
    rpc::client client{loop, remote.other_end()};
    const bool is_act = GENERATE(true, false);
    const options endless{.timeout = timeout::never()};
    const auto first = begin_call(loop, client, "first", array_of(), endless);
    std::vector<rpc::value> said;
    remote.send(array_of(1, remote.expect_hello(&said), wire_nil, is_act ? "act/1" : "other"));
    const std::uint64_t id = remote.expect_request("first", array_of());
    remote.send(array_of(1, id, wire_nil, 0));
    outcome(first);
    const trace_span early = span_named(inspected, "call first");
    CHECK(rpc::value::of(said) == array_of(1, id, wire_nil, early.trace, early.id));

    token withdrawn;
    begin_call(loop, client, "withdrawn", array_of(), {}, &withdrawn);
    loop.cancel(withdrawn);
    begin_call(loop, client, "second", array_of(), endless);
    if (is_act) {
        const trace_span later = span_named(inspected, "call second");
        remote.expect(array_of(2, "act.trace", array_of(id + 2, later.trace, later.id)));
    }
    CHECK(remote.expect_request("second", array_of()) == id + 2);
}

TEST_CASE_METHOD(service_fixture, "names that a peer makes up crowd out no real one")
{
    const proactor middle{io};
    const inspector at_back_end{loop, {.metrics = true, .max_labels = 2}};
    const inspector at_gateway{middle, {.metrics = true, .max_labels = 2}};
    rpc::server gateway{middle};
    gateway.bind("own", [] {});
    forward_all(middle, gateway, address);
    const proactor near{io};
    const rpc::client client{near, gateway.listen("127.0.0.1:0")};
    const auto ask = [&](const std::string& method, const rpc::value& params) {
        return outcome(begin_call(near, client, method, params)).error;
    };
    for (int count = 0; count < 20; ++count) {
        CHECK(ask(fmt::format("made up {}", count), array_of()) == errc::unknown_method);
    }
    CHECK_FALSE(ask("add", array_of(1, 2)));
    CHECK_FALSE(ask("echo", array_of(1)));
    CHECK_FALSE(ask("own", array_of()));

    const auto labels_of = [](const inspector& inspected) {
        std::set<std::string> labels;
        for (const auto& entry : inspected.metrics().by_label) {
            labels.insert(entry.first);
        }
        return labels;
    };
    CHECK(labels_of(at_back_end) ==
          std::set<std::string>{"serve (other)", "serve add", "serve echo"});
    CHECK(labels_of(at_gateway) == std::set<std::string>{"call (other)", "call add",
                                                         "serve (other)", "serve add",
                                                         "serve own"});
}

TEST_CASE_METHOD(service_fixture, "a method may destroy the inspector")
{
    std::optional<inspector> inspected{std::in_place, loop, inspector_options{.metrics = true}};
    server->bind("stop", [&] { inspected.reset(); });
    const rpc::client client{loop, address};
    CHECK_FALSE(call(client, "stop").error);
    CHECK_FALSE(inspected);
}

TEST_CASE_METHOD(service_fixture, "each thread of a multicore server has its own inspector")
{
    std::mutex summing;
    metrics sum;
    // A thread's methods are destroyed after it has stopped, and before its proactor.
    const auto set_up = [&](const initiator& own, rpc::server& methods) {
        const auto inspected = std::make_shared<inspector>(own, inspector_options{.metrics = true});
        methods.bind("add", [](int a, int b) { return a + b; });
        methods.bind("report", [&, inspected] {
            const std::scoped_lock held{summing};
            sum += inspected->metrics();
        });
    };
    rpc::multicore_server cores{loop, 2, set_up};
    const endpoint where = cores.listen("127.0.0.1:0");
    for (int thread = 0; thread < 2; ++thread) {
        const rpc::client client{loop, where};
        check_serves(client);
        CHECK_FALSE(call(client, "report").error);
    }
    const std::scoped_lock held{summing};
    CHECK(sum.by_label.at("serve add").outcomes.at(errc{}) == 2);
}

TEST_CASE_METHOD(service_fixture, "a request that leaves no room for its trace goes without")
{
    const inspector inspected{loop, {.trace_capacity = 10}};
    const rpc::client client{loop, address, {.channel = {.max_message = 200}}};
    check_serves(client);
    const auto [size, is_traced] = GENERATE(table<std::size_t, bool>({{100, true}, {175, false}}));
    const rpc::value text = rpc::value::of(std::string(size, 'x'));
    const event<rpc::value> echoed = call(client, "echo", array_of(text));
    REQUIRE(echoed.error == act::error{});
    CHECK(echoed.value == text);
    CHECK(span_named(inspected, "serve echo").parent_is_remote == is_traced);
    CHECK(call(client, "echo", array_of(std::string(200, 'x'))).error == errc::too_large);
}

TEST_CASE_METHOD(service_fixture, "a served call is counted once, as what its caller was told")
{
    const inspector inspected{loop, {.trace_capacity = 20, .metrics = true, .max_labels = 0}};
    rpc::server small{loop, {.channel = {.max_message = 500, .max_calls = 1}}};
    bind_usual(small);
    small.bind("long", [] { return std::string(1000, 'x'); });
    small.bind("throw", [](ticket<int> /*dropped*/) { throw std::runtime_error{"no"}; });
    const rpc::client client{loop, small.listen("127.0.0.1:0")};
    CHECK(call(client, "long").error == errc::too_large);
    CHECK(call(client, "throw").error == errc::failed);
    CHECK(call(client, "hold", array_of(1)).error == errc::bad_arguments);

    const auto first = begin_call(loop, client, "hold");
    ticket<rpc::value> busy = take_held();
    CHECK(call(client, "hold").error == errc::overloaded);
    CHECK(call(client, "await").error == errc::overloaded);
    std::move(busy).complete({});
    CHECK_FALSE(outcome(first).error);

    using counts = std::map<errc, std::uint64_t>;
    const auto counted = inspected.metrics().by_label;
    CHECK(counted.at("serve long").outcomes == counts{{errc::too_large, 1}});
    CHECK(counted.at("serve throw").outcomes == counts{{errc::failed, 1}});
    CHECK(counted.at("serve await").outcomes == counts{{errc::overloaded, 1}});
    CHECK(counted.at("serve hold").outcomes ==
          counts{{errc{}, 1}, {errc::bad_arguments, 1}, {errc::overloaded, 1}});
    CHECK(span_named(inspected, "serve await").parent == span_named(inspected, "call await").id);
}

TEST_CASE_METHOD(service_fixture, "a coroutine method passes its trace on to what it awaits")
{
    const inspector inspected{loop, {.trace_capacity = 10}};
    timer_service timers{loop};
    server->bind("naps", [&](const rpc::request& request) -> asio::awaitable<void> {
        const options first{.label = "first"};
        const options child{.parent = request.token, .label = "child"};
        const options later{.label = "later"};
        const options orphan{.parent = no_parent, .label = "orphan"};
        co_await timers.async_wait(1ms, loop.with(first, asio::use_awaitable));
        co_await timers.async_wait(1ms, loop.with(child, asio::use_awaitable));
        co_await timers.async_wait(1ms, loop.with(later, asio::use_awaitable));
        co_await timers.async_wait(1ms, loop.with(orphan, asio::use_awaitable));
    });
    const rpc::client client{loop, address};
    CHECK_FALSE(call(client, "naps").error);
    const std::uint64_t chain = span_named(inspected, "call naps").trace;
    CHECK(span_named(inspected, "first").trace == chain);
    CHECK(span_named(inspected, "child").trace == chain);
    CHECK(span_named(inspected, "later").trace == chain);
    CHECK(span_named(inspected, "orphan").trace != chain);
}

TEST_CASE_METHOD(service_fixture, "a catch-all coroutine's calls displace no bound method")
{
    const proactor middle{io};
    const inspector at_gateway{middle, {.metrics = true, .max_labels = 1}};
    server->bind_any([](const rpc::request& /*any*/) {});
    const rpc::client upstream{middle, address};
    rpc::server gateway{middle};
    gateway.bind("at once", [] {});
    gateway.bind("later", [](ticket<int> reply) { std::move(reply).complete(1); });
    gateway.bind_any([&](const rpc::request& request) -> asio::awaitable<void> {
        for (int count = 0; count < 2; ++count) {
            co_await upstream.async_call<rpc::value>(request.method, request.params,
                                                     asio::use_awaitable);
        }
    });
    const rpc::client client{loop, gateway.listen("127.0.0.1:0")};
    for (const std::string_view method : {"made up", "made up too", "at once", "later"}) {
        CHECK_FALSE(call(client, method).error);
    }
    const auto counted = at_gateway.metrics().by_label;
    CHECK(counted.contains("call (other)"));
    CHECK(counted.contains("serve at once"));
    CHECK(counted.contains("serve later"));
}

} // namespace
} // namespace act::test
