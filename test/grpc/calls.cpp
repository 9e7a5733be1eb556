// Unary calls, with act at both ends.

#include "fixture.hpp"
#include "rpc/authority.hpp"

#include <act/inspect.hpp>

namespace act::test::grpc_calls {
namespace {

static_assert(Notes::Echo.name() == "notes.v1.Notes/Echo" && Notes::Echo.is_safe_to_repeat());
static_assert(Notes::delete_.name() == "notes.v1.Notes/delete" &&
              !Notes::delete_.is_safe_to_repeat());

TEST_CASE("grpc: messages of every size come back, plain and compressed")
{
    const bool gzip = GENERATE(false, true);
    grpc_fixture test{grpc::speaking({}, {.gzip = gzip}), grpc::speaking({}, {.gzip = gzip})};
    std::vector<recorder<Note>> calls;
    const std::vector<std::size_t> sizes{0, 1, 250, 16'375, 16'384, 70'000, 3 << 20, 2};
    calls.reserve(sizes.size());
    for (const std::size_t size : sizes) {
        calls.push_back(
            test.begin(test.client, Notes::Echo.name(), note(0, std::string(size, 'x'))));
    }
    for (std::size_t index = 0; index < sizes.size(); ++index) {
        const event<Note> done = test.outcome(calls[index]);
        REQUIRE_FALSE(done.error);
        CHECK((done.value.text() == std::string(sizes[index], 'x')));
    }
}

TEST_CASE("grpc: calls beyond the server's limit of streams wait, and each gets its own reply")
{
    grpc_fixture test{grpc::speaking({}, {.max_streams = 8})};
    std::vector<recorder<Note>> calls(500);
    for (std::size_t number = 0; number < calls.size(); ++number) {
        calls[number] = test.begin(test.client, Notes::Echo.name(), note(static_cast<int>(number)));
    }
    for (std::size_t number = 0; number < calls.size(); ++number) {
        const event<Note> done = test.outcome(calls[number]);
        REQUIRE_FALSE(done.error);
        REQUIRE(done.value.number() == static_cast<int>(number));
    }
    CHECK(test.echoed == 500);
}

TEST_CASE_METHOD(grpc_fixture,
                 "grpc: a declared method is awaited, and an idle client lets the loop return")
{
    CHECK_FALSE(run_coroutine([&]() -> asio::awaitable<void> {
        const Note answer = co_await client.async_call(Notes::Echo, note(3), asio::use_awaitable);
        CHECK(answer.number() == 3);
    }));
    server.reset();
    run();
}

TEST_CASE_METHOD(grpc_fixture, "grpc: a deadline and a cancel reach the method")
{
    const recorder<Note> timed = begin(client, Notes::Hold.name(), {}, {.timeout = 20s});
    const ticket<Note> first = take_held();
    CHECK(first.time_left().duration() > 10s);
    CHECK(first.time_left().duration() <= 20'200ms);
    loop.cancel(last_call);
    CHECK(outcome(timed).error == errc::cancelled);
    run_until([&] { return first.stopped(); });

    CHECK(call(client, Notes::Hold.name(), {}, {.timeout = 20ms}).error == errc::timed_out);
    check_serves(client);
}

TEST_CASE_METHOD(grpc_fixture,
                 "grpc: a client that cancels thousands of calls is not taken for a flood")
{
    for (int round = 0; round < 10; ++round) {
        std::vector<token> calls;
        for (int count = 0; count < 500; ++count) {
            begin(client, Notes::Hold.name());
            calls.push_back(last_call);
        }
        run_until([&] { return held.size() == calls.size(); });
        for (const token each : calls) {
            loop.cancel(each);
        }
        run_until([&] { return held.back().stopped(); });
        held.clear();
    }
    check_serves(client);
    CHECK(closes.empty());
}

TEST_CASE_METHOD(grpc_fixture, "grpc: every code and kind of error arrives with its text")
{
    const std::string text = " 100% \t\r\nnaïve 😈 ";
    const auto failed_with = [&](const act::error& error) {
        const recorder<Note> seen = begin(client, Notes::Hold.name());
        take_held().fail(error);
        return outcome(seen).error;
    };
    for (int number = 1; number <= 16; ++number) {
        const auto code = static_cast<grpc::status>(number);
        const act::error got = failed_with(grpc::explain(code, text));
        CHECK(grpc::status_of(got) == code);
        CHECK(got.message() == text);
    }
    for (const errc kind : {errc::too_large, errc::expired, errc::abandoned, errc::not_found}) {
        CHECK(failed_with(explain(kind, text)) == kind);
    }
    CHECK(failed_with(errc::disconnected) == errc::dependency_down);

    const act::error detailed =
        failed_with(rpc::with_details(errc::aborted, rpc::value::of(note(9))));
    CHECK(detailed == errc::aborted);
    CHECK(rpc::details_of(detailed).as<Note>().number() == 9);
    CHECK(rpc::details_of(failed_with(rpc::with_details(errc::aborted, rpc::value::of(4))))
              .as<int>() == 4);

    const act::error internal =
        failed_with(rpc::with_details(grpc::explain(grpc::status::internal, "x"),
                                      rpc::value::of(note(0, std::string(15'000, 'x')))));
    CHECK(grpc::status_of(internal) == grpc::status::internal);
    CHECK(rpc::details_of(internal).as<Note>().text().size() == 15'000);

    CHECK(call(client, "notes.v1.Notes/Absent").error == errc::unknown_method);
    CHECK(call(client, "no\r\nsuch").error == errc::unknown_method);
}

TEST_CASE_METHOD(grpc_fixture, "grpc: what it cannot carry is refused by name")
{
    server->bind("add", [](const Note&) { return 3; });
    server->bind("nothing", [](const Note&) {});
    CHECK(call(client, "add").error == errc::unsupported);
    CHECK(call(client, "nothing").error == errc::unsupported);
    const recorder<Note> seen;
    client.async_call<Note>(Notes::Echo.name(), std::tuple{1, 2}, loop.by_index(seen));
    CHECK_THAT(outcome(seen).error.message(), contains("protobuf message"));
    CHECK(client.notify(Notes::Echo, note(1)) == errc::unsupported);
    CHECK_THAT(call(client, Notes::Count.name(), note(3)).error.message(),
               contains("stream_reader"));
    CHECK_THROWS_AS(client.bind("x", [] {}), std::invalid_argument);
    check_serves(client);
}

TEST_CASE("grpc: a message over either end's limit fails only its call")
{
    const rpc::options small = grpc::speaking({.channel = {.max_message = 1000}});
    const bool at_server = GENERATE(false, true);
    grpc_fixture test{at_server ? small : grpc::speaking(), at_server ? grpc::speaking() : small};
    const std::string large(5 << 20, 'x');
    CHECK(test.call(test.client, Notes::Echo.name(), note(0, large)).error == errc::too_large);
    const recorder<Note> seen = test.begin(test.client, Notes::Hold.name());
    test.take_held().complete(note(0, large));
    CHECK(test.outcome(seen).error == errc::too_large);
    test.check_serves(test.client);
    CHECK(test.closes.empty());
}

TEST_CASE_METHOD(grpc_fixture, "grpc: metadata goes both ways, binary too")
{
    const std::string bytes{"\0\xff\xfe>?", 5};
    server->bind(Notes::delete_, [](const rpc::request& call, const Note& given) {
        grpc::send_initial_metadata(call, {{"early", call.metadata.get("user").value_or("")}});
        call.set_reply_metadata("late-bin", call.metadata.get("key-bin").value_or(""));
        CHECK(call.metadata.size() == 2);
        if (given.number() != 0) {
            throw explain(errc::not_found, "gone");
        }
        return given;
    });
    for (const int fails : {0, 1}) {
        const rpc::reply_metadata got;
        const rpc::peer tagged =
            client.with({{"User", "ada"}, {"key-bin", bytes}, {"connection", "close"}}).with(got);
        CHECK(static_cast<bool>(call(tagged, Notes::delete_.name(), note(fails)).error) ==
              (fails != 0));
        CHECK(*got == rpc::metadata{{"early", "ada"}, {"late-bin", bytes}});
    }
}

TEST_CASE_METHOD(grpc_fixture,
                 "grpc: a chain goes on over MessagePack-RPC, with its deadline, trace and cancel")
{
    const inspector inspected{loop, {.trace_capacity = 100}};
    notes_service back;
    rpc::server back_end{loop};
    back.bind_to(back_end);
    const rpc::client onward{loop, back_end.listen("127.0.0.1:0")};
    server->bind(Notes::delete_, [&](Note given) -> asio::awaitable<Note> {
        co_return co_await onward.async_call(Notes::Hold, given, asio::use_awaitable);
    });

    const recorder<Note> answered = begin(client, Notes::delete_.name());
    run_until([&] { return !back.held.empty(); });
    std::move(back.held.front()).complete(note(5));
    CHECK(outcome(answered).value.number() == 5);
    const std::vector<trace_span> spans = inspected.trace().spans;
    CHECK(spans.size() == 4);
    CHECK(std::ranges::count(spans, spans.front().trace, &trace_span::trace) == 4);

    const recorder<Note> cancelled = begin(client, Notes::delete_.name(), {}, {.timeout = 9s});
    run_until([&] { return back.held.size() == 2; });
    CHECK(back.held.back().time_left().duration() < 10s);
    loop.cancel(last_call);
    run_until([&] { return back.held.back().stopped(); });
}

TEST_CASE_METHOD(grpc_fixture, "grpc: interceptors run at both ends")
{
    server->intercept([](rpc::intercepted_call& call) {
        if (call.metadata().get("authorization") != "Bearer good") {
            call.refuse(errc::unauthenticated);
        }
    });
    CHECK(call(client, Notes::Echo.name()).error == errc::unauthenticated);
    client.intercept(
        [](rpc::intercepted_call& call) { call.metadata().set("authorization", "Bearer good"); });
    check_serves(client);
}

TEST_CASE("grpc: over TLS with client certificates, and over a Unix socket")
{
    authority trusted;
    const authority::identity own = trusted.issue("IP:127.0.0.1");
    const authority::identity caller = trusted.issue("URI:spiffe://shop/till");
    grpc_fixture test{
        grpc::speaking({.channel = {.tls = tls::server(
                                        {own.certificate_file, own.key_file, trusted.file()})}}),
        grpc::speaking({.channel = {.tls = tls::client({trusted.file(), caller.certificate_file,
                                                        caller.key_file})}})};
    test.server->bind(Notes::delete_, [](const rpc::request& call, const Note&) {
        return note(0, call.caller().certificate().value().uris.at(0));
    });
    CHECK(test.call(test.client, Notes::delete_.name()).value.text() == "spiffe://shop/till");

    rpc::options other_protocol{
        .channel = {.tls = tls::client({trusted.file()}), .alpn = "http/1.1"}};
    const rpc::client refused{test.loop, test.address, other_protocol};
    CHECK_THAT(test.call(refused, "x").error.message(), contains("no application protocol"));

    const temporary_folder folder;
    rpc::server local{test.loop, grpc::speaking()};
    test.bind_to(local);
    const rpc::client near{test.loop, local.listen("unix:" + (folder.path() / "notes").string()),
                           grpc::speaking()};
    test.check_serves(near);
}

TEST_CASE_METHOD(grpc_fixture, "grpc: a server on several cores")
{
    rpc::multicore_server cores{loop, 2,
                                [](const initiator&, rpc::server& each) {
                                    each.bind(Notes::Echo, [](const Note& given) { return given; });
                                },
                                grpc::speaking()};
    const endpoint where = cores.listen("127.0.0.1:0");
    const rpc::client one{loop, where, grpc::speaking()};
    const rpc::client other{loop, where, grpc::speaking()};
    check_serves(one);
    check_serves(other);
    const recorder<void> drained;
    cores.async_drain(loop.by_index(drained));
    CHECK_FALSE(outcome(drained).error);
}

// Connections

TEST_CASE_METHOD(grpc_fixture,
                 "grpc: a lost connection ends its calls, and the next call connects again")
{
    const recorder<Note> lost = begin(client, Notes::Hold.name());
    const ticket<Note> work = take_held();
    server.reset();
    CHECK(outcome(lost).error == errc::disconnected);
    CHECK(work.stopped());
    CHECK(call(client, Notes::Echo.name()).error == errc::disconnected);
    CHECK_THAT(client.close_reason().message(), contains("refused"));

    server.emplace(loop, grpc::speaking()).listen(address);
    bind_to(*server);
    run_until([&] { return !call(client, Notes::Echo.name()).error; });
}

TEST_CASE_METHOD(grpc_fixture,
                 "grpc: a drain finishes what began, and the other calls move to a new connection")
{
    const recorder<Note> begun = begin(client, Notes::Hold.name());
    ticket<Note> work = take_held();
    const recorder<void> drained;
    server->async_drain(loop.by_index(drained));
    notes_service next;
    rpc::server successor{loop, grpc::speaking()};
    next.bind_to(successor);
    successor.listen(address);

    // The client has yet to hear of the drain, so the old server still takes the first.
    check_serves(client);
    CHECK(echoed == 1);
    check_serves(client);
    CHECK(next.echoed == 1);
    CHECK(drained.size() == 0);
    std::move(work).complete(note(0, std::string(5 << 20, 'x')));
    CHECK(outcome(begun).value.text().size() == 5 << 20);
    CHECK_FALSE(outcome(drained).error);
}

TEST_CASE_METHOD(grpc_fixture, "grpc: a drain that times out ends the calls that are left")
{
    const recorder<Note> begun = begin(client, Notes::Hold.name());
    const ticket<Note> work = take_held();
    const recorder<void> drained;
    server->async_drain(loop.by_index(drained, {.timeout = 300ms}));
    CHECK(outcome(drained).error == errc::timed_out);
    CHECK(outcome(begun).error == errc::disconnected);
}

TEST_CASE_METHOD(grpc_fixture, "grpc: a method or a hook may destroy its server or client")
{
    server->bind(Notes::delete_, [&](const rpc::request& call, const Note& given) {
        server.reset();
        CHECK(call.method == Notes::delete_.name());
        return given;
    });
    std::optional<rpc::client> own{std::in_place, loop, address, grpc::speaking()};
    own->on_close([&](const rpc::peer&, const act::error&) { own.reset(); });
    const recorder<Note> first = begin(*own, Notes::delete_.name());
    const recorder<Note> second = begin(*own, Notes::Echo.name());
    CHECK(outcome(first).error == errc::disconnected);
    CHECK(outcome(second).error);
    run_until([&] { return !own; });
    CHECK(echoed == 0);
}

TEST_CASE("grpc: nothing is called or left once the proactor has gone")
{
    asio::io_context io;
    notes_service service;
    std::optional<proactor> loop{std::in_place, io};
    std::optional<rpc::server> server{std::in_place, *loop, grpc::speaking()};
    service.bind_to(*server);
    const rpc::client client{*loop, server->listen("127.0.0.1:0"), grpc::speaking()};
    const recorder<Note> seen;
    client.async_call(Notes::Hold, note(1), loop->by_index(seen));
    while (service.held.empty()) {
        REQUIRE(io.run_one_for(loop_fixture::patience) != 0);
    }
    client.async_call(Notes::Hold, note(2), loop->by_index(seen));
    loop.reset();
    server.reset();
    io.run_for(loop_fixture::patience);
    CHECK(io.stopped());
    CHECK(seen.size() == 0);
}

} // namespace
} // namespace act::test::grpc_calls
