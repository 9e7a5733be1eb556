// What goes over the wire, seen from a bare socket.

#include "rpc/msgpack_rpc/session.hpp"
#include "wire_peer.hpp"

namespace act::test {
namespace {

using namespace std::chrono_literals;
using namespace std::string_view_literals;

struct served_wire : service_fixture {
    wire_peer remote{*this, *server};
};

struct calling_wire : service_fixture {
    void answer_hello(const rpc::value& error, const rpc::value& result)
    {
        remote.send(array_of(1, remote.expect_hello(), error, result));
    }

    wire_peer remote{*this};
    rpc::client client{loop, remote.other_end()};
};

TEST_CASE_METHOD(served_wire, "a plain client gets one standard reply for each request")
{
    remote.send(array_of(0, 0, "add", array_of(1, 2)));
    remote.expect(array_of(1, 0, wire_nil, 3));
    remote.send(array_of(0, UINT64_MAX, "fail", array_of("boom")));
    remote.expect(array_of(1, UINT64_MAX, array_of(0, "boom"), wire_nil));
    remote.send(array_of(0, 2, "nope", array_of()));
    remote.expect(array_of(1, 2, array_of(0, "unknown method \"nope\""), wire_nil));
    remote.send(array_of(0, 3, "add", wire_nil));
    remote.expect(
        array_of(1, 3, array_of(0, "\"add\" takes an array of arguments, not nil"), wire_nil));

    remote.send(array_of(0, 4, "hold", array_of()));
    ticket<rpc::value> stream = take_held();
    CHECK(stream.time_left().is_finite()); // The server gives it a default.
    CHECK(stream.emit(rpc::value{}) == emitted::accepted);
    remote.expect(
        array_of(1, 4, array_of(0, "the method streams, which needs an act peer"), wire_nil));
    std::move(stream).complete(rpc::value{});
    remote.expect_silence();
}

TEST_CASE_METHOD(served_wire, "notifications and stray replies are never answered")
{
    remote.send(array_of(2, "unknown", array_of()));
    remote.send(array_of(2, "add", array_of(1, 2)));
    remote.send(array_of(2, "fail", array_of("boom")));
    remote.send(array_of(2, "act.hello", array_of(1)));
    remote.send(array_of(2, "act.cancel", "nonsense"));
    remote.send(array_of(1, 0, array_of(0, "a protocol error"), wire_nil));
    remote.expect_silence();
}

TEST_CASE_METHOD(served_wire, "a name may be binary, and values pass through byte for byte")
{
    const rpc::value name = rpc::value::parse("\xc4\x04"
                                              "echo");
    for (const std::string_view bytes : {"\xd4\x00\x01"sv, "\xc7\x00\x05"sv, "\xcd\x00\x01"sv}) {
        const rpc::value given = rpc::value::parse(bytes);
        remote.send(array_of(0, 1, name, array_of(given)));
        remote.expect(array_of(1, 1, wire_nil, given));
    }
    CHECK(rpc::value::of(2.0).bytes() == "\xcb\x40\0\0\0\0\0\0\0"sv);
    CHECK(rpc::value::of(2.0F).bytes() == "\xca\x40\0\0\0"sv);
    CHECK(rpc::value::of(2).as<double>() == 2.0);
}

TEST_CASE_METHOD(served_wire, "at the end of input, ready replies are sent and the rest cancelled")
{
    server->bind("soon", []() -> asio::awaitable<int> { co_return 5; });
    remote.send(array_of(0, 1, "hold", array_of()));
    const ticket<rpc::value> work = take_held();
    remote.send(array_of(0, 2, "add", array_of(1, 2)));
    remote.send(array_of(0, 3, "soon", array_of()));
    remote.end_output();
    remote.expect(array_of(1, 2, wire_nil, 3));
    remote.expect(array_of(1, 3, wire_nil, 5));
    remote.expect_end();
    CHECK(work.stop_reason() == errc::cancelled);
    CHECK(await_close() == errc::disconnected);
}

TEST_CASE_METHOD(served_wire, "after a hello come time, kinds of error, cancels, items and pings")
{
    remote.greet();
    remote.send(array_of(0, 2, "hold", array_of(), 1000));
    remote.expect(array_of(1, 2, array_of(0, "timed out", 1), wire_nil));
    CHECK(take_held().stop_reason() == errc::timed_out);

    remote.send(array_of(0, 3, "hold", array_of(), UINT64_MAX));
    ticket<rpc::value> stream = take_held();
    CHECK(stream.emit(rpc::value::of("one")) == emitted::accepted);
    remote.expect(array_of(2, "act.item", array_of(3, "one")));
    remote.send(array_of(2, "act.cancel", array_of(3)));
    remote.expect(array_of(1, 3, array_of(0, "cancelled", 2), wire_nil));

    remote.send(array_of(0, 4, "act.ping", array_of()));
    remote.expect(array_of(1, 4, wire_nil, wire_nil));
}

TEST_CASE_METHOD(served_wire, "a stream stops when its credit is spent, and goes on with more")
{
    remote.greet();
    remote.send(array_of(0, 2, "hold", array_of()));
    ticket<rpc::value> stream = take_held();
    stream.set_capacity(3);
    const rpc::value over_half = rpc::value::of(std::string(600'000, 'x'));
    const rpc::value item = array_of(2, "act.item", array_of(2, over_half));
    for (int count = 0; count < 3; ++count) {
        CHECK(stream.emit(over_half) == emitted::accepted);
    }
    std::move(stream).complete(rpc::value::of("end"));
    CHECK(remote.next() == item);
    CHECK(remote.next() == item);
    remote.expect_silence();
    remote.send(array_of(2, "act.credit", array_of(2, UINT64_MAX)));
    CHECK(remote.next() == item);
    remote.expect(array_of(1, 2, wire_nil, "end"));
}

TEST_CASE_METHOD(calling_wire, "a server that does not return the hello sees only standard shapes")
{
    token early;
    begin_call(loop, client, "first", array_of(), {.timeout = 1h}, &early);
    const std::uint64_t hello = remote.expect_hello();
    CHECK(hello != 0);
    CHECK(remote.expect_request("first", array_of()) != 0); // It did not wait for the answer.
    loop.cancel(early);
    remote.send(GENERATE(true, false) ? array_of(1, hello, "no such method", wire_nil)
                                      : array_of(1, hello, wire_nil, 1));

    for (const std::string_view method : {"second", "third"}) {
        token issued;
        const auto answered = begin_call(loop, client, method, array_of(), {.timeout = 1h});
        begin_call(loop, client, "unwanted", array_of(), {}, &issued);
        remote.send(array_of(1, remote.expect_request(method, array_of()), wire_nil, 7));
        remote.expect_request("unwanted", array_of());
        CHECK(outcome(answered).value.as<int>() == 7);
        loop.cancel(issued);
    }
    CHECK_FALSE(client.is_act());
    CHECK_FALSE(client.notify("last", array_of(1)));
    client.close();
    remote.expect(array_of(2, "last", array_of(1)));
    remote.expect_end();
}

TEST_CASE_METHOD(service_fixture, "the hello can be turned off")
{
    wire_peer remote{*this};
    const rpc::client client{loop, remote.other_end(), {.hello = false}};
    begin_call(loop, client, "first");
    CHECK(remote.expect_request("first", array_of()) != 0);
}

TEST_CASE_METHOD(calling_wire, "a cancel made before the hello's answer is sent after it")
{
    client.on_close([](const rpc::peer&, act::error) {});
    token issued;
    const auto early = begin_call(loop, client, "slow", array_of(), {}, &issued);
    const std::uint64_t hello = remote.expect_hello();
    const std::uint64_t id = remote.expect_request("slow", array_of());
    loop.cancel(issued);
    CHECK(outcome(early).error == errc::cancelled);
    remote.send(array_of(1, hello, wire_nil, "act/1"));
    remote.expect(array_of(2, "act.cancel", array_of(id)));
}

TEST_CASE_METHOD(calling_wire, "any error that is not nil fails a call, and keeps its text")
{
    answer_hello(rpc::value::of("no"), {});
    const std::vector<std::pair<rpc::value, std::string>> errors{
        {rpc::value::of("a string"), "a string"},
        {rpc::value::parse("\xc4\x03raw"), "raw"},
        {array_of(0, "exception"), "exception"},
        {array_of(1, "validation"), "validation"},
        {array_of(0, "three", 1), array_of(0, "three", 1).to_string()},
        {rpc::value::of(42), "42"},
        {rpc::value::of(false), "false"},
        {rpc::value::of(""), "failed"},
    };
    for (const auto& [error, text] : errors) {
        const auto failing = begin_call(loop, client, "any");
        remote.send(array_of(1, remote.expect_request("any", array_of()), error, 1));
        CHECK(outcome(failing).error == errc::failed);
        CHECK(failing.only().error.message() == text);
    }
}

TEST_CASE_METHOD(calling_wire, "a late reply, twice, never reaches a newer call")
{
    answer_hello(rpc::value::of("no"), {});
    ticket<rpc::value> parent = loop.start<rpc::value>(recorder<rpc::value>{});
    const auto first = begin_call(loop, client, "a", array_of(), {.parent = parent.token()});
    const std::uint64_t late = remote.expect_request("a", array_of());
    parent.default_timeout(0ms); // Only now, so that the request was sent however slow this runs.
    CHECK(outcome(first).error == errc::timed_out);

    const auto second = begin_call(loop, client, "b");
    const std::uint64_t id = remote.expect_request("b", array_of());
    remote.send(array_of(1, late, wire_nil, "a"));
    remote.send(array_of(1, late, wire_nil, "a"));
    remote.send(array_of(1, id + (std::uint64_t{1} << 32), wire_nil, "wrapped"));
    remote.send(array_of(1, 0, array_of(0, "a protocol error"), wire_nil));
    remote.send(array_of(1, id, wire_nil, "b"));
    CHECK(outcome(second).value.as<std::string>() == "b");
    CHECK(first.size() == 1);
    CHECK(client.strays() == 4);
    CHECK(client.is_connected());
}

TEST_CASE_METHOD(calling_wire, "the deadline covers a call that is being sent or is queued")
{
    const rpc::value large = array_of(std::string(4 << 20, 'x'));
    const auto sending = begin_call(loop, client, "large", large, {.timeout = 50ms});
    remote.expect_hello();
    const auto queued = begin_call(loop, client, "queued", array_of(), {.timeout = 1ms});
    CHECK(outcome(queued).error == errc::timed_out);
    CHECK(outcome(sending).error == errc::timed_out);
    remote.end_output();
}

TEST_CASE_METHOD(calling_wire, "a malformed reply ends the calls in flight, with a reason")
{
    const auto waiting = begin_call(loop, client, "any");
    answer_hello(rpc::value::of("no"), {});
    remote.send(array_of(1, remote.expect_request("any", array_of()), wire_nil));
    CHECK(outcome(waiting).error == errc::disconnected);
    CHECK(client.close_reason() == errc::malformed);
}

TEST_CASE_METHOD(calling_wire, "a stream beyond its credit is cancelled")
{
    token issued;
    const auto stream = begin_call(loop, client, "any", array_of(), {}, &issued);
    loop.pause(issued);
    answer_hello({}, rpc::value::of("act/1"));
    const std::uint64_t id = remote.expect_request("any", array_of());
    for (int count = 0; count < 8; ++count) {
        remote.send(array_of(2, "act.item", array_of(id, std::string(1 << 20, 'x'))));
    }
    loop.resume(issued);
    CHECK(outcome(stream).error.message() == "the peer streamed beyond its credit");
    CHECK(stream.size() < 8);
    CHECK(client.is_connected());
}

TEST_CASE_METHOD(service_fixture, "large frames stay whole when one is cancelled midway")
{
    wire_peer remote{*this};
    remote.shrink_other_ends_buffer();
    const rpc::client client{loop, remote.other_end(), {.hello = false}};
    const auto large = [](char fill) { return array_of(std::string(200'000, fill)); };
    token half_sent;
    token queued;
    begin_call(loop, client, "a", large('a'));
    begin_call(loop, client, "b", large('b'), {}, &half_sent);
    remote.expect_request("a", large('a'));
    begin_call(loop, client, "c", large('c'), {}, &queued);
    begin_call(loop, client, "d", large('d'));
    loop.cancel(half_sent);
    loop.cancel(queued);
    remote.expect_request("b", large('b'));
    remote.expect_request("d", large('d'));
}

TEST_CASE("a peer that never reads is no longer read, and others are served")
{
    service_fixture test{{.channel = {.max_unread_replies = 100'000}}};
    const std::string block(10'000, 'x');
    int served = 0;
    test.server->bind("block", [&]() -> std::string_view {
        ++served;
        return block;
    });
    constexpr int requests = 1000;
    std::string flood;
    for (int id = 0; id < requests; ++id) {
        flood += array_of(0, id, "block", array_of()).bytes();
    }
    wire_peer remote{test, *test.server};
    remote.send(flood);
    const rpc::client other{test.loop, test.address};
    for (int round = 0; round < 50; ++round) {
        test.check_serves(other);
    }
    CHECK(served > 0);
    CHECK(served < 100); // The bound, and what the socket's buffer takes.

    for (int id = 0; id < requests; ++id) {
        REQUIRE(remote.next() == array_of(1, id, wire_nil, block));
    }
}

TEST_CASE_METHOD(service_fixture, "bad input closes that connection alone, with a reason")
{
    const auto bytes = [](const rpc::value& message) { return std::string{message.bytes()}; };
    const std::string start{"\x94\x00\x01\xa4"
                            "echo\x91"sv};
    const char* const not_rpc = "the input is not a MessagePack-RPC message";
    const char* const wrong_count = "a message has the wrong number of elements";
    const std::vector<std::tuple<std::string, errc, std::string>> inputs{
        {"GET / HTTP/1.1\r\n\r\n", errc::malformed, not_rpc},
        {"\x90", errc::malformed, not_rpc},
        {bytes(array_of(3, 1, "add", array_of())), errc::malformed, not_rpc},
        {bytes(array_of(0, 1, "add")), errc::malformed, wrong_count},
        {bytes(array_of(0, 1, "add", array_of(), 5)), errc::malformed, wrong_count},
        {bytes(array_of(0, "id", "add", array_of())), errc::malformed,
         "a msgid is not an unsigned integer"},
        {bytes(array_of(0, -1, "add", array_of())), errc::malformed,
         "a msgid is not an unsigned integer"},
        {bytes(array_of(0, 1, 2, array_of())), errc::malformed, "a method's name is not a string"},
        {start + "\xc1", errc::malformed, "the input is not MessagePack"},
        {start, errc::disconnected, "disconnected in the middle of a message"},
        {"\xdd\xff\xff\xff\xff", errc::too_large, "message over the limit of items"},
        {start + "\xdf\xff\xff\xff\xff", errc::too_large, "message over the limit of items"},
        {start + "\xdb\x01\x01\x01\x01", errc::too_large, "message over the limit of bytes"},
        {start + std::string(127, '\x91'), errc::too_deep, "message over the limit of nesting"},
    };
    const rpc::client bystander{loop, address};
    check_serves(bystander);
    for (const auto& [input, kind, text] : inputs) {
        wire_peer remote{*this, *server};
        remote.send(bytes(array_of(0, 7, "add", array_of(1, 2))) + input);
        if (kind == errc::disconnected) {
            remote.end_output();
        }
        remote.expect(array_of(1, 7, wire_nil, 3));
        remote.expect_end();
        REQUIRE(closes.size() == 1);
        CHECK(closes.front().message() == text);
        CHECK(closes.front() == kind);
        closes.clear();
    }
    const rpc::value deepest = rpc::value::parse(std::string(126, '\x91') + '\x01');
    CHECK(call(bystander, "echo", array_of(deepest)).value == deepest);
    const rpc::value largest = rpc::value::of(std::string((16 << 20) - 32, 'x'));
    CHECK(call(bystander, "echo", array_of(largest)).value == largest);
}

TEST_CASE_METHOD(loop_fixture, "the protocol runs from bytes to bytes, with no socket")
{
    using rpc::detail::session;
    const auto methods = std::make_shared<rpc::detail::method_table>();
    methods->add("twice", rpc::detail::make_method<false>([](int number) { return 2 * number; }));
    const auto make_end = [&](session::side side) {
        const auto end = rpc::detail::make_session(loop, methods, {}, side, {});
        end->opened();
        return end;
    };
    const auto carry_bytewise = [](multiplexer& from, multiplexer& to) {
        byte_buffer output;
        from.take_output(output);
        from.output_written();
        std::string input;
        for (const char byte : output.view()) {
            act::error fault;
            input += byte;
            input.erase(0, to.receive(input, fault));
            REQUIRE_FALSE(fault);
        }
        CHECK(input.empty());
    };
    const auto near = make_end(session::side::connecting);
    const auto far = make_end(session::side::accepting);

    const auto there = begin_call(loop, rpc::peer{near->codec().share()}, "twice", array_of(21));
    const auto back = begin_call(loop, rpc::peer{far->codec().share()}, "twice", array_of(4));
    carry_bytewise(*near, *far);
    carry_bytewise(*far, *near);
    carry_bytewise(*near, *far);
    run();
    CHECK(there.only().value.as<int>() == 42);
    CHECK(back.only().value.as<int>() == 8);
    CHECK(near->codec().state().peer_is_act);
    CHECK(far->codec().state().peer_is_act);
}

} // namespace
} // namespace act::test
