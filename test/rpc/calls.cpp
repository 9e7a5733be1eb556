// Calls between act peers: methods, tokens, errors, deadlines and cancellation.

#include "service_fixture.hpp"
#include "support/deferred.hpp"

#include <asio/bind_cancellation_slot.hpp>
#include <asio/co_spawn.hpp>
#include <asio/local/connect_pair.hpp>
#include <asio/use_future.hpp>

#include <map>

namespace act::test {
namespace {

/// A plain Asio handler that records its calls.
struct sum_callback : recorder<int> {
    void operator()(act::error error, int sum) const
    {
        events().push_back({.error = error, .value = sum});
    }
};

struct connected_fixture : service_fixture {
    rpc::client client{loop, address};
};

using namespace std::chrono_literals;

TEST_CASE_METHOD(connected_fixture, "methods of all three forms answer, in any order")
{
    const auto by_ticket = begin_call(loop, client, "hold");
    const auto by_coroutine = begin_call(loop, client, "await");
    ticket<rpc::value> first = take_held();
    ticket<rpc::value> second = take_held();
    check_serves(client);
    CHECK(client.is_act());

    std::move(second).complete(rpc::value::of("coroutine"));
    CHECK(outcome(by_coroutine).value.as<std::string>() == "coroutine");
    CHECK(by_ticket.size() == 0);
    std::move(first).complete(rpc::value::of("ticket"));
    CHECK(outcome(by_ticket).value.as<std::string>() == "ticket");
}

TEST_CASE_METHOD(connected_fixture, "a coroutine's request and views outlast the input buffer")
{
    server->bind(
        "later",
        [this](const rpc::request& call, std::string_view text) -> asio::awaitable<std::string> {
            co_await client.async_call<int>("add", array_of(1, 2), asio::use_awaitable);
            co_return fmt::format("{} {}", call.method, text);
        });
    CHECK(call(client, "later", array_of("words")).value.as<std::string>() == "later words");
}

TEST_CASE_METHOD(connected_fixture, "the catch-all gets each name that is not bound")
{
    server->bind_any([](const rpc::request& call) { return array_of(call.method, call.params); });
    CHECK(call(client, "other", array_of(1, "x")).value == array_of("other", array_of(1, "x")));
    check_serves(client);
    CHECK(call(client, "act.other").error == errc::unknown_method);

    CHECK_THROWS_WITH(bind_usual(*server), "\"add\" is already bound");
    CHECK_THROWS_WITH(server->bind("act.mine", +[] {}), contains("reserved"));
    CHECK_THROWS_WITH(server->bind_any(+[] {}), contains("already bound"));
}

TEST_CASE_METHOD(connected_fixture, "notifications run in order, and their errors go to the owner")
{
    std::vector<int> noted;
    std::vector<std::string> errors;
    server->bind("note", [&](const rpc::request& call, int number) {
        CHECK(call.is_notification());
        noted.push_back(number);
    });
    server->on_notification_error(
        [&](const rpc::peer&, act::error error) { errors.push_back(error.message()); });

    CHECK_FALSE(client.notify("note", array_of(1)));
    CHECK_FALSE(client.notify("unknown", array_of()));
    CHECK_FALSE(client.notify("fail", array_of("thrown")));
    CHECK_FALSE(client.notify("note", array_of()));
    CHECK_FALSE(client.notify("note", array_of(2)));
    CHECK_FALSE(client.notify("hold", array_of()));
    take_held().fail(explain(errc::failed, "later"));
    check_serves(client);
    CHECK(noted == std::vector{1, 2});
    CHECK(errors ==
          std::vector<std::string>{"thrown", "\"note\" takes 1 argument, not 0", "later"});
    CHECK(client.strays() == 0);

    CHECK(client.notify("note", rpc::value::of(1)) == errc::bad_arguments);
    client.close();
    CHECK(client.notify("note", array_of(1)) == errc::disconnected);
}

TEST_CASE_METHOD(connected_fixture, "a method can call its caller back")
{
    bind_usual(client);
    server->bind("back", [](ticket<rpc::value> reply, const rpc::request& call, int a, int b) {
        call.caller().forward_call(std::move(reply), "add", array_of(a, b));
    });
    CHECK(call(client, "back", array_of(20, 22)).value.as<int>() == 42);
}

TEST_CASE_METHOD(connected_fixture, "an idle client that gains a method starts to listen")
{
    std::optional<rpc::peer> caller;
    server->on_open([&](const rpc::peer& opened) { caller = opened; });
    check_serves(client);
    io.poll();
    bind_usual(client);
    check_serves(*caller);
}

TEST_CASE_METHOD(connected_fixture, "a server's calls work before it has answered the hello")
{
    bind_usual(client);
    client.bind("stream", [](ticket<int> reply) {
        CHECK(reply.emit(1) == emitted::accepted);
        std::move(reply).complete(2);
    });
    recorder<rpc::value> failed;
    recorder<rpc::value> streamed;
    token waiting;
    server->on_open([&](const rpc::peer& caller) {
        REQUIRE_FALSE(caller.is_act());
        failed = begin_call(loop, caller, "fail", array_of("early"));
        streamed = begin_call(loop, caller, "stream");
        begin_call(loop, caller, "hold", array_of(), {}, &waiting);
    });
    const ticket<rpc::value> work = take_held();
    CHECK(outcome(failed).error.message() == "early");
    CHECK(outcome(streamed).error == act::error{});
    CHECK(streamed.size() == 2);
    loop.cancel(waiting);
    CHECK(await_stop(work) == errc::cancelled);
}

TEST_CASE_METHOD(service_fixture, "calls go over a Unix socket")
{
    const temporary_folder folder;
    const rpc::client client{loop, server->listen("unix:" + (folder.path() / "rpc").string())};
    check_serves(client);
    CHECK(server->connections() == 1);
}

TEST_CASE_METHOD(service_fixture, "calls go over an adopted stream, which is not made again")
{
    asio::local::stream_protocol::socket near{io};
    asio::local::stream_protocol::socket far{io};
    asio::local::connect_pair(near, far);
    server->adopt(stream_socket{std::move(far)});
    const rpc::client client{loop, make_transport(std::move(near))};
    check_serves(client);
    server.reset();
    CHECK(call(client, "hold").error == errc::disconnected);
    CHECK(call(client, "hold").error == errc::disconnected);
}

TEST_CASE_METHOD(connected_fixture, "a call takes every kind of completion token")
{
    const rpc::value params = array_of(1, 2);
    const recorder<int> indexed;
    const recorder<int> pointed;
    operation<int> record{pointed};
    const sum_callback called;
    const sum_callback put_off;
    int awaited = 0;

    const token issued = client.async_call<int>("add", params, loop.by_index(indexed));
    client.async_call<int>("add", params, loop.by_pointer(record));
    client.async_call<int>("add", params, called);
    std::future<int> future = client.async_call<int>("add", params, asio::use_future);
    auto lazy = client.async_call<int>(std::string{"add"}, array_of(1, 2), deferred);
    std::move(lazy)(put_off);
    const auto coroutine = [&]() -> asio::awaitable<void> {
        awaited = co_await client.async_call<int>("add", params,
                                                  loop.with({.timeout = 1h}, asio::use_awaitable));
    };
    asio::co_spawn(io, coroutine(), [](const std::exception_ptr& thrown) { CHECK_FALSE(thrown); });

    run_until([&] { return awaited != 0; });
    check_serves(client);
    CHECK(indexed.only().token == issued);
    CHECK(indexed.only().value == 3);
    CHECK(pointed.only().value == 3);
    CHECK(called.only().value == 3);
    CHECK(put_off.only().value == 3);
    CHECK(future.get() == 3);
    CHECK(awaited == 3);
}

TEST_CASE_METHOD(service_fixture, "a deferred call that outlives its client ends as disconnected")
{
    std::optional<rpc::client> client{std::in_place, loop, address};
    auto lazy = client->async_call<int>("add", array_of(1, 2), deferred);
    client.reset();
    server.reset();
    run();
    const sum_callback done;
    std::move(lazy)(done);
    run();
    CHECK(done.only().error == errc::disconnected);
}

TEST_CASE_METHOD(connected_fixture, "a failed call tells its caller why, and the others go on")
{
    using pairs = std::map<std::string, std::array<int, 2>>;
    server->bind("shapes", [](std::tuple<int, int>, const pairs&) {});
    server->reveal_exceptions();
    server->bind("drop", [](ticket<int>) {});
    server->bind("drop_and_throw", [](ticket<int>) { throw std::runtime_error{"dropped"}; });
    server->bind("keep_and_throw", [this](ticket<rpc::value> reply) {
        held.push_back(std::move(reply));
        throw asio_system_error{explain(errc::overloaded, "kept")};
    });
    server->bind("throw_later", [](bool) -> asio::awaitable<void> {
        co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable);
        throw 7;
    });
    const rpc::value no_pairs = rpc::value::of(pairs{});
    const rpc::value short_pair = rpc::value::parse("\x81\xa1k\x91\x01");
    const std::string an_int = "an integer from -2147483648 to 2147483647";

    struct failure {
        std::string method;
        rpc::value params;
        errc kind;
        std::string text;
    };
    const std::vector<failure> failures{
        {"nope", array_of(), errc::unknown_method, "unknown method \"nope\""},
        {"add", array_of(1), errc::bad_arguments, "\"add\" takes 2 arguments, not 1"},
        {"add", array_of(1, 2, 3), errc::bad_arguments, "\"add\" takes 2 arguments, not 3"},
        {"add", array_of(1, "2"), errc::bad_arguments,
         "argument 2 of \"add\" must be " + an_int + ", not a string"},
        {"add", array_of(1.0, 2), errc::bad_arguments,
         "argument 1 of \"add\" must be " + an_int + ", not the float 1"},
        {"add", array_of(1LL << 40, 2), errc::bad_arguments,
         "argument 1 of \"add\" must be " + an_int + ", not 1099511627776"},
        {"add", rpc::value::of(1), errc::bad_arguments,
         "the arguments must pack as an array: put them in a std::tuple"},
        {"shapes", array_of(array_of(1), no_pairs), errc::bad_arguments,
         "argument 1 of \"shapes\" must be an array of 2, not an array of 1"},
        {"shapes", array_of(array_of(1, 2), short_pair), errc::bad_arguments,
         "argument 2 of \"shapes\": [\"k\"] must be an array of 2, not an array of 1"},
        {"hold", array_of(1), errc::bad_arguments, "\"hold\" takes 0 arguments, not 1"},
        {"throw_later", array_of(1), errc::bad_arguments,
         "argument 1 of \"throw_later\" must be true or false, not 1"},
        {"fail", array_of("boom"), errc::failed, "boom"},
        {"drop", array_of(), errc::abandoned, "abandoned by its service"},
        {"drop_and_throw", array_of(), errc::failed, "dropped"},
        {"keep_and_throw", array_of(), errc::overloaded, "kept"},
        {"throw_later", array_of(true), errc::failed, "an exception that is not a std::exception"},
    };
    for (const failure& each : failures) {
        const act::error error = call(client, each.method, each.params).error;
        CHECK(error.message() == each.text);
        CHECK(error == each.kind);
    }
    CHECK(take_held().stopped());
    CHECK(call(client, "shapes", array_of(array_of(1, 2), no_pairs)).error == act::error{});
    CHECK(client.strays() == 0);
    CHECK(closes.empty());
}

TEST_CASE_METHOD(connected_fixture, "a result of another type fails that call alone")
{
    const recorder<int> wrong;
    client.async_call<int>("echo", array_of("text"), loop.by_index(wrong));
    check_serves(client);
    CHECK(wrong.only().error == errc::bad_result);
    CHECK(wrong.only().error.message() == "the result, a string, does not fit the type asked for");
}

TEST_CASE("a call or a reply over a limit fails alone")
{
    const rpc::options small{.channel = {.max_message = 1000, .max_calls = 2}, .max_items = 100};
    service_fixture test{small};
    test.server->bind("zeros", [](std::size_t count) { return std::vector<int>(count); });
    const rpc::client client{test.loop, test.address, small};
    CHECK(test.call(client, "echo", array_of(std::string(1000, 'x'))).error == errc::too_large);
    CHECK(test.call(client, "echo", array_of(std::vector<int>(100))).error == errc::too_large);
    CHECK(test.call(client, "zeros", array_of(100)).error == errc::too_large);
    test.check_serves(client);

    const rpc::client eager{test.loop, test.address};
    begin_call(test.loop, eager, "hold");
    begin_call(test.loop, eager, "hold");
    CHECK(test.call(eager, "hold").error == errc::overloaded);
    CHECK(test.held.size() == 2);
    CHECK(test.closes.empty());
}

TEST_CASE_METHOD(connected_fixture, "the remaining time travels with a call")
{
    check_serves(client);
    begin_call(loop, client, "hold", array_of(), {.timeout = 1h});
    const timeout given = take_held().time_left();
    CHECK(given.duration() > 59min);
    CHECK(given.duration() <= 1h);

    begin_call(loop, client, "hold");
    CHECK(take_held().time_left().duration() <= 30s);
    begin_call(loop, client, "hold", array_of(), {.timeout = timeout::never()});
    CHECK_FALSE(take_held().time_left().is_finite());
}

TEST_CASE_METHOD(connected_fixture, "a cancel reaches a ticket or a coroutine at the far end")
{
    const std::string method = GENERATE("hold", "await");
    if (GENERATE(false, true)) {
        check_serves(client);
    }
    token issued;
    const auto waiting = begin_call(loop, client, method, array_of(), {}, &issued);
    const ticket<rpc::value> work = take_held();
    loop.cancel(issued);
    CHECK(outcome(waiting).error == errc::cancelled);
    CHECK(await_stop(work) == errc::cancelled);
    run_until([&] { return frames.use_count() == 1; });
    check_serves(client);
}

TEST_CASE_METHOD(connected_fixture, "a cancellation slot reaches the far end")
{
    asio::cancellation_signal signal;
    const sum_callback done;
    client.async_call<int>("hold", array_of(), asio::bind_cancellation_slot(signal.slot(), done));
    const ticket<rpc::value> work = take_held();
    signal.emit(asio::cancellation_type::terminal);
    CHECK(await_stop(work) == errc::cancelled);
    CHECK(done.only().error == errc::cancelled);
}

TEST_CASE_METHOD(service_fixture, "a cancel or a lost connection ends the work down a chain")
{
    const rpc::client upstream{loop, address};
    rpc::server gateway{loop};
    gateway.bind_any([&](ticket<rpc::value> reply, const rpc::request& call) {
        upstream.async_call<rpc::value>(call.method, call.params,
                                        on_behalf_of(loop, std::move(reply)));
    });
    const bool is_plain = GENERATE(false, true);
    const rpc::client client{loop, gateway.listen("127.0.0.1:0"), {.hello = !is_plain}};
    check_serves(client);
    CHECK(call(client, "fail", array_of("far away")).error.message() == "far away");

    token issued;
    const auto waiting = begin_call(loop, client, "await", array_of(), {.timeout = 1h}, &issued);
    const ticket<rpc::value> work = take_held();
    SECTION("the caller leaves")
    {
        client.close();
        CHECK(outcome(waiting).error == errc::disconnected);
    }
    SECTION("the back end leaves")
    {
        server.reset();
        const act::error error = outcome(waiting).error;
        CHECK(error == (is_plain ? errc::failed : errc::dependency_down));
        CHECK_THAT(error.message(), contains(is_plain ? "disconnected" : "is down"));
    }
    if (!is_plain) {
        SECTION("the caller cancels")
        {
            loop.cancel(issued);
        }
    }
    CHECK(await_stop(work) == errc::cancelled);
}

TEST_CASE_METHOD(connected_fixture, "a handler's exception loses and repeats no reply")
{
    std::vector<int> seen;
    for (int number = 1; number <= 10; ++number) {
        client.async_call<int>("echo", array_of(number), loop.by_index([&](event<int> done) {
            seen.push_back(done.value);
            if (done.value == 3) {
                throw std::runtime_error{"third"};
            }
        }));
    }
    CHECK_THROWS_WITH(io.run_for(patience), "third");
    check_serves(client);
    CHECK(seen == std::vector{1, 2, 3, 4, 5, 6, 7, 8, 9, 10});
    CHECK(closes.empty());
}

} // namespace
} // namespace act::test
