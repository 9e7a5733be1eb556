// Metadata as headers, and interceptors and streams, through a broker.

#include "bare_peer.hpp"

#include <act/inspect.hpp>

namespace act::test::metadata_headers {
namespace {

/// `show` answers with its metadata, and has its reply say who answered.
struct fixture : shop_fixture {
    fixture()
    {
        shop.server.bind("show", [](const rpc::request& call, std::optional<bool> fails) {
            call.set_reply_metadata("Tenant", "answered");
            if (fails) {
                throw explain(errc::not_found, "no");
            }
            std::string text;
            for (const auto& [key, value] : call.metadata) {
                text += fmt::format("{}={};", key, value);
            }
            return text;
        });
        REQUIRE(!readiness_of(*shop.service));
    }
};

TEST_CASE_METHOD(fixture, "metadata crosses the broker both ways, without the protocol's headers")
{
    const rpc::reply_metadata received;
    const rpc::peer sender =
        client.with({{"a", "1"}, {"a", "x: y"}, {"empty", ""}, {"id-bin", "\r\n"}}).with(received);
    CHECK(call(sender, "show").value == rpc::value::of("a=1;a=x: y;empty=;id-bin=\r\n;"));
    CHECK(*received == rpc::metadata{{"tenant", "answered"}});
    CHECK_FALSE(call(sender, "echo", args(1)).error);
    CHECK(received->empty());
    check_error(call(sender, "show", args(true)).error, errc::not_found, "no");
    CHECK(*received == rpc::metadata{{"tenant", "answered"}});
}

TEST_CASE_METHOD(fixture, "nats.c sends metadata as headers, and reads that of the reply")
{
    bare_peer bare{*this, node, "inbox"};
    bare.send({"shop.show", "", "inbox", {{"Tenant", "blue"}, {"id-bin", "_w"}, {"x-bin", "!"}}});
    const bare_message reply = bare.receive();
    CHECK_THAT(reply.data, contains("tenant=blue;"));
    CHECK_THAT(reply.data, contains("id-bin=\xff;"));
    CHECK_THAT(reply.data, !contains("x-bin"));
    CHECK(reply.headers.at("tenant") == "answered");

    bare.send({"shop.show", "", "inbox", {{"large", std::string(rpc::max_metadata, 'x')}}});
    CHECK_THAT(bare.receive().headers.at("Nats-Service-Error"), contains("over the limit"));
}

TEST_CASE_METHOD(fixture, "nats.c reads a call's metadata and trace, and answers with headers")
{
    const inspector inspected{loop, {.trace_capacity = 10}};
    bare_peer bare{*this, node, "other.m"};
    const nats::client other{loop, broker, "other"};
    const rpc::reply_metadata received;
    const rpc::peer sender = other.with({{"tenant", "blue"}, {"id-bin", "\xff"}}).with(received);
    const recorder<rpc::value> seen;
    start_call(sender, "m", args(), seen);
    const bare_message request = bare.receive();
    CHECK(request.headers.at("tenant") == "blue");
    CHECK(request.headers.at("id-bin") == "_w");
    CHECK(request.headers.at("traceparent").size() == 55);
    bare.send({request.reply, packed(1), "", {{"Cost", "9"}}});
    run_until([&] { return seen.size() != 0; });
    CHECK(*received == rpc::metadata{{"cost", "9"}});

    CHECK_FALSE(sender.notify("m", args()));
    CHECK(bare.receive().headers.at("tenant") == "blue");
}

TEST_CASE_METHOD(fixture, "interceptors at both ends of the broker see a refusal and a cancel")
{
    std::vector<act::error> outcomes;
    shop.server.intercept([&](rpc::intercepted_call& served) -> asio::awaitable<void> {
        served.on_end([&](const act::error& outcome) { outcomes.push_back(outcome); });
        co_await asio::post(io, asio::use_awaitable);
        if (!served.metadata().get("authorization")) {
            served.refuse(explain(errc::unauthenticated, "who?"));
        }
    });
    check_error(call(client, "show").error, errc::unauthenticated, "who?");
    client.intercept(
        [](rpc::intercepted_call& made) { made.metadata().set("authorization", "a"); });
    CHECK(call(client, "show").value == rpc::value::of("authorization=a;"));
    const token issued = start_call(client, "hold", args(), {});
    run_until([&] { return !shop.held.empty(); });
    loop.cancel(issued);
    run_until([&] { return outcomes.size() == 3; });
    CHECK(outcomes == std::vector<act::error>{errc::unauthenticated, {}, errc::cancelled});
}

TEST_CASE_METHOD(fixture, "a stream in either direction is refused as unsupported")
{
    shop.server.bind("write", [](rpc::stream_writer<int> out) -> asio::awaitable<void> {
        co_await out.async_write(1);
    });
    shop.server.bind("read", [](ticket<int> /*reply*/, const rpc::stream_reader<int>& /*in*/) {});
    REQUIRE(!readiness_of(*shop.service));
    check_error(call(client, "write").error, errc::unsupported, "stream");
    check_error(call(client, "read").error, errc::unsupported, "stream");

    using numbers = rpc::upload<int, int>;
    const numbers sent = outcome_of<numbers>([&](auto tag) {
                             client.async_call<numbers>("read", args(), tag);
                         }).value;
    check_error(outcome_of<void>([&](auto tag) { sent.async_write(1, tag); }).error,
                errc::unsupported, "stream");
}

} // namespace
} // namespace act::test::metadata_headers
