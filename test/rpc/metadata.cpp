// Metadata on requests and replies, what of it travels on, and W3C traces.

#include "wire_peer.hpp"

#include <act/inspect.hpp>

#include <stdexcept>

namespace act::test::metadata_beside {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view foreign_trace =
    "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-00";

std::string text_of(const rpc::metadata& all)
{
    std::string text;
    for (const auto& [key, value] : all) {
        text += fmt::format("{}={};", key, value);
    }
    return text;
}

rpc::value bytes(std::string_view text)
{
    return rpc::value::of(
        msgpack::type::raw_ref{text.data(), static_cast<std::uint32_t>(text.size())});
}

/// `show` answers with its metadata. The `gateway` passes a call on to it in several ways.
struct fixture : service_fixture {
    fixture()
    {
        server->bind("show", [](const rpc::request& call) { return text_of(call.metadata); });
        gateway.forward_metadata("Tenant");
        gateway.bind("ticket", [this](ticket<rpc::value> reply) {
            upstream.async_call<rpc::value>("show", array_of(),
                                            on_behalf_of(loop, std::move(reply)));
        });
        gateway.bind("relay", [this](ticket<rpc::value> reply) {
            relay(std::move(reply), loop, [this](ticket<rpc::value> work) {
                upstream.forward_call(std::move(work), "show", array_of());
            });
        });
        gateway.bind("coroutine", [this]() -> asio::awaitable<rpc::value> {
            co_await asio::post(io, asio::use_awaitable);
            co_return co_await upstream.async_call<rpc::value>("show", array_of());
        });
        gateway.bind("override", [this]() -> asio::awaitable<rpc::value> {
            co_return co_await upstream.with("tenant", "own")
                .async_call<rpc::value>("show", array_of());
        });
    }

    std::string shown(const rpc::peer& callee, std::string_view method = "show")
    {
        const event<rpc::value> got = call(callee, method);
        return got.error ? got.error.message() : got.value.as<std::string>();
    }

    rpc::client upstream{loop, address};
    rpc::server gateway{loop};
    rpc::client client{loop, gateway.listen("127.0.0.1:0")};
};

TEST_CASE("metadata keeps its order, ignores the case of keys, and refuses what could not be sent")
{
    rpc::metadata all{{"Tenant", " blue\n"}, {"tag", "a"}};
    const rpc::metadata before = all;
    all.add("TAG", "b");
    all.set("raw-bin", " \r\n");
    CHECK(text_of(all) == "tenant=blue;tag=a;tag=b;raw-bin= \r\n;");
    CHECK(all.get("TENANT") == "blue");
    all.set("tag", "c");
    all.erase("Raw-Bin");
    CHECK(text_of(all) == "tenant=blue;tag=c;");

    for (const char* const key : {"", "a b", "a:", "é", "act-x", "Grpc-Status", "nats-x"}) {
        CHECK_THROWS_AS(all.set(key, "x"), std::invalid_argument);
    }
    CHECK_THROWS_AS(all.set("key", "a\r\nInjected: b"), std::invalid_argument);
    CHECK_THROWS_AS(all.add("key", std::string(rpc::max_metadata - 40, 'x')), act::system_error);
    CHECK(text_of(all) == "tenant=blue;tag=c;");
    CHECK(text_of(before) == "tenant=blue;tag=a;");
}

TEST_CASE_METHOD(fixture, "metadata goes with its own call, from the first of a connection")
{
    const rpc::peer blue = upstream.with({{"tenant", "blue"}, {"id-bin", {"\0\xff", 2}}});
    for (const char* const when : {"before the hello is answered", "after"}) {
        CAPTURE(when);
        const auto first = begin_call(loop, blue, "show");
        token withdrawn;
        begin_call(loop, upstream.with("secret", "x"), "show", array_of(), {}, &withdrawn);
        loop.cancel(withdrawn);
        CHECK_FALSE(blue.notify("add", array_of(1, 2)));
        const auto second = begin_call(loop, upstream, "show");
        CHECK(shown(blue.with("tenant", "red")) == std::string{"id-bin=\0\xff;tenant=red;", 21});
        CHECK(first.only().value.as<std::string>() ==
              std::string{"tenant=blue;id-bin=\0\xff;", 22});
        CHECK(second.only().value.as<std::string>().empty());
    }
    CHECK(upstream.strays() == 0);
    const std::string largest(rpc::max_metadata - 33, 'x');
    CHECK(shown(upstream.with("k", largest)).size() == largest.size() + 3);
}

TEST_CASE_METHOD(fixture, "a reply has metadata from each form of method, after an error too")
{
    server->bind("at once", [](const rpc::request& call, bool fails) {
        call.set_reply_metadata("from", call.method);
        if (fails) {
            throw explain(errc::not_found, "no");
        }
    });
    server->bind("ticket", [](ticket<void> reply, const rpc::request& call, bool fails) {
        call.set_reply_metadata("from", call.method);
        std::move(reply).fail(fails ? errc::not_found : act::error{}, {});
        call.set_reply_metadata("late", "ignored");
    });
    server->bind("coroutine",
                 [this](const rpc::request& call, bool fails) -> asio::awaitable<void> {
                     co_await asio::post(io, asio::use_awaitable);
                     call.set_reply_metadata("from", call.method);
                     if (fails) {
                         throw explain(errc::not_found, "no");
                     }
                 });
    const rpc::reply_metadata received;
    const rpc::replica_set set{loop, {address}};
    for (const rpc::peer& asking : {upstream.with(received), set.with(received)}) {
        for (const char* const method : {"at once", "ticket", "coroutine"}) {
            for (const bool fails : {false, true}) {
                *received = {};
                CHECK((call(asking, method, array_of(fails)).error == errc::not_found) == fails);
                CHECK(received->get("from") == method);
            }
        }
        check_serves(asking);
        CHECK(received->empty());

        // The handler of a call that got no reply must not see that of the call before.
        call(asking, "at once", array_of(false));
        std::optional<bool> was_empty;
        asking.async_call<rpc::value>(
            "hold", array_of(),
            loop.by_index([&](const event<rpc::value>&) { was_empty = received->empty(); },
                          {.timeout = 5ms}));
        run_until([&] { return was_empty.has_value(); });
        CHECK(was_empty == true);
    }
    CHECK_FALSE(call(upstream, "at once", array_of(false)).error);
    held.clear();
}

TEST_CASE_METHOD(fixture, "only the keys that a server names travel on, to the children of a call")
{
    const rpc::peer caller = client.with({{"authorization", "secret"}, {"tenant", "blue"}});
    for (const char* const way : {"ticket", "relay", "coroutine"}) {
        CAPTURE(way);
        CHECK(shown(caller, way) == "tenant=blue;");
        CHECK(shown(client, way).empty());
    }
    CHECK(shown(caller, "override") == "tenant=own;");
    CHECK(shown(upstream).empty());
    CHECK_THROWS_AS(gateway.forward_metadata("no spaces"), std::invalid_argument);
}

TEST_CASE_METHOD(fixture, "without an inspector a valid traceparent travels on unchanged")
{
    const rpc::peer traced = client.with("tracestate", "a=1");
    CHECK(shown(traced.with("traceparent", foreign_trace), "coroutine") ==
          fmt::format("tracestate=a=1;traceparent={};", foreign_trace));
    for (const char* const invalid :
         {"", "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7",
          "00-4BF92F3577B34DA6A3CE929D0E0E4736-00f067aa0ba902b7-01",
          "00-00000000000000000000000000000000-00f067aa0ba902b7-01",
          "00-4bf92f3577b34da6a3ce929d0e0e4736-0000000000000000-01",
          "ff-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01",
          "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01-x"}) {
        CAPTURE(invalid);
        CHECK(shown(traced.with("traceparent", invalid), "ticket").empty());
    }
}

TEST_CASE_METHOD(fixture, "an inspector joins a W3C trace, and names its own span as the parent")
{
    const inspector inspected{loop, {.trace_capacity = 32}};
    const std::string way = GENERATE("ticket", "relay", "coroutine");
    const std::string passed = shown(client.with("traceparent", foreign_trace), way);
    std::string wanted;
    for (const trace_span& span : inspected.trace().spans) {
        if (span.label == "serve " + way) {
            CHECK(span.trace == 0xa3ce929d0e0e4736);
            CHECK(span.parent == 0x00f067aa0ba902b7);
        } else if (span.label == "call show") {
            wanted = fmt::format("traceparent={}{:016x}-00;", foreign_trace.substr(0, 36), span.id);
        }
    }
    CHECK(passed == wanted);
}

TEST_CASE_METHOD(fixture, "metadata on the wire, before the hello is answered and after")
{
    const bool is_act = GENERATE(false, true);
    wire_peer remote{*this};
    const rpc::client own{loop, remote.other_end()};
    const rpc::reply_metadata received;
    const rpc::peer sender = own.with("key", "value").with(received);

    const auto first = begin_call(loop, sender, "m");
    const std::uint64_t hello = remote.expect_hello();
    remote.expect(array_of(0, 0, "act.metadata", array_of("key", bytes("value"))));
    const std::uint64_t id = remote.expect_request("m", array_of());
    remote.send(is_act ? array_of(1, hello, wire_nil, "act/1")
                       : array_of(1, hello, "no", wire_nil));
    remote.send(array_of(1, 0, "no such method", wire_nil));
    remote.send(array_of(2, "act.reply_metadata", array_of(is_act ? id : id + 1, "a", "b")));
    remote.send(array_of(1, id, wire_nil, 1));
    CHECK_FALSE(outcome(first).error);
    CHECK(text_of(*received) == (is_act ? "a=b;" : ""));
    CHECK(own.strays() == 0);

    CHECK_FALSE(sender.notify("n", array_of()));
    if (is_act) {
        remote.expect(array_of(2, "act.metadata", array_of("key", bytes("value"))));
    }
    remote.expect(array_of(2, "n", array_of()));
}

TEST_CASE_METHOD(fixture, "a peer's bad metadata is left out, and too much fails only its call")
{
    wire_peer remote{*this, *server};
    remote.greet();
    const auto show = [&](const rpc::value& params) {
        remote.send(array_of(2, "act.metadata", params));
        remote.send(array_of(0, 2, "show", array_of()));
        return remote.next().to_string();
    };
    CHECK_THAT(show(array_of("a b", "1", "grpc-x", "2", "k", "a\nb", "Good", "3", "odd")),
               contains(R"("good=3;")"));
    for (const rpc::value& shapeless : {rpc::value::of(7), array_of(), array_of(1, 2)}) {
        CHECK(show(shapeless) == array_of(1, 2, wire_nil, "").to_string());
    }
    CHECK_THAT(show(array_of("k", std::string(rpc::max_metadata, 'x'))),
               contains("over the limit"));
    CHECK_THAT(show(rpc::value::of(std::vector<std::string>(2000, "k"))),
               contains("over the limit"));
    remote.expect_silence();
}

TEST_CASE_METHOD(fixture, "the metadata of calls in flight counts against the server's budget")
{
    const rpc::peer heavy = upstream.with("key", std::string(16'000, 'x'));
    for (std::size_t calls = 1; calls <= 100; ++calls) {
        begin_call(loop, heavy, "await");
        run_until([&] { return held.size() == calls; });
    }
    CHECK(server->bytes_in_use() > held.size() * 16'000);
    held.clear();
}

TEST_CASE_METHOD(fixture, "a plain caller may send metadata, and is sent none")
{
    server->bind("tagged", [](const rpc::request& call) {
        call.set_reply_metadata("a", "b");
        return text_of(call.metadata);
    });
    wire_peer remote{*this, *server};
    remote.send(array_of(2, "act.metadata", array_of("key", "value")));
    remote.send(array_of(0, 0, "tagged", array_of()));
    remote.expect(array_of(1, 0, wire_nil, "key=value;"));
}

} // namespace
} // namespace act::test::metadata_beside
