// Peers that break the rules. Each fault ends its own stream or connection, with the right code.

#include "channel/percent_decode.hpp"
#include "grpc/gzip.hpp"
#include "grpc/headers.hpp"
#include "raw_peer.hpp"

#include <random>

namespace act::test::grpc_bad_input {
namespace {

std::string gzipped(const std::string& plain)
{
    return std::string{grpc::detail::gzip(plain).view()};
}

std::string repeated(const std::string& bytes, int times)
{
    std::string all;
    for (int count = 0; count < times; ++count) {
        all += bytes;
    }
    return all;
}

TEST_CASE("grpc: a bad request fails alone, with its code")
{
    grpc_fixture test{grpc::speaking({.channel = {.max_message = 100'000}})};
    raw_peer peer{test, *test.server};
    const std::string method{GENERATE(Notes::Echo.name(), Notes::Sum.name())};
    const header_fields plain = request_for(method);
    const header_fields compressed = request_for(method, {{"grpc-encoding", "gzip"}});
    const std::string good = note(1, "text").SerializeAsString();

    CHECK(peer.status_for(plain, prefixed(good)) == "0");
    CHECK(peer.status_for(compressed, prefixed(gzipped(good), 1)) == "0");
    CHECK(peer.status_for(compressed, prefixed(good)) == "0");

    CHECK(peer.status_for(plain, prefixed("\xff\xff")) == "13");
    CHECK(peer.status_for(plain, prefixed(good).substr(0, 7)) == "13");
    CHECK(peer.status_for(plain, std::string(2, '\0')) == "13");
    CHECK(peer.status_for(plain, prefixed(good, 2)) == "13");
    CHECK(peer.status_for(plain, prefixed(gzipped(good), 1)) == "13");
    CHECK(peer.status_for(compressed, prefixed(good, 1)) == "13");
    CHECK(peer.status_for(compressed, prefixed(gzipped(good) + "x", 1)) == "13");
    CHECK(peer.status_for(compressed, prefixed(gzipped(good).substr(0, 15), 1)) == "13");

    CHECK(peer.status_for(plain, '\0' + big_endian(0xffff'ffff)) == "8");
    CHECK(peer.status_for(compressed, prefixed(gzipped(std::string(20 << 20, '\0')), 1)) == "8");
    CHECK(peer.status_for(request_for(method, {{"big", std::string(20'000, 'x')}}),
                          prefixed(good)) == "8");
    CHECK(peer.status_for(request_for(method, {{"huge", std::string(60'000, 'x')}}),
                          prefixed(good)) == "8");

    CHECK(peer.status_for(request_for(method, {{"grpc-encoding", "snappy"}}), prefixed(good)) ==
          "12");
    CHECK(peer.streams[peer.last_stream - 1].headers["grpc-accept-encoding"] == "identity,gzip");
    CHECK(peer.status_for(request_for(method, {{"grpc-timeout", "soon"}}), prefixed(good)) == "13");
    CHECK(peer.status_for(request_for(method, {{"grpc-timeout", "0n"}}), prefixed(good)) == "4");
    CHECK(peer.status_for(request_for(method, {{"grpc-timeout", "99999999H"}}), prefixed(good)) ==
          "0");
    peer.check_serves();
    CHECK(test.closes.empty());
}

TEST_CASE_METHOD(grpc_fixture,
                 "grpc: a request that is not gRPC's, or has not one message, is told so")
{
    raw_peer peer{*this, *server};
    const header_fields echo = request_for(Notes::Echo.name());
    CHECK(peer.status_for(echo, "") == "12");
    CHECK(peer.status_for(echo, prefixed("") + prefixed("")) == "12");
    CHECK(peer.status_for(request_for("act.hello"), prefixed("")) == "12");

    header_fields changed = echo;
    changed.back().second = "application/grpc-web";
    CHECK(peer.status_for(changed, prefixed("")).empty());
    CHECK(peer.streams[peer.last_stream - 1].headers[":status"] == "415");
    changed.front().second = "GET";
    CHECK(peer.status_for(changed, "").empty());
    CHECK(peer.streams[peer.last_stream - 1].headers[":status"] == "405");
    CHECK(echoed == 0);
    peer.check_serves();
}

TEST_CASE_METHOD(grpc_fixture, "grpc: HTTP/1.1 on the port gets an answer that it can read")
{
    raw_peer peer{*this};
    server->adopt(peer.other_end());
    peer.send("GET / HTTP/1.1\r\nHost: test\r\n\r\n");
    peer.run_until([&] { return peer.is_closed; });
    CHECK(peer.input.starts_with("HTTP/1.1 505 "));
    CHECK_THAT(closes.at(0).message(), contains("HTTP/2"));
    check_serves(client);
}

TEST_CASE_METHOD(grpc_fixture,
                 "grpc: a flood, or a frame against the rules, ends its own connection")
{
    std::string flood;
    std::size_t code = NGHTTP2_ENHANCE_YOUR_CALM;
    SECTION("pings")
    {
        flood = repeated(http2_frame(NGHTTP2_PING, 0, 0, "12345678"), 5000);
    }
    SECTION("settings")
    {
        flood = repeated(http2_frame(NGHTTP2_SETTINGS, 0, 0), 5000);
    }
    SECTION("resets")
    {
        flood =
            headers_frame(1, request_for(Notes::Hold.name())) +
            repeated(http2_frame(NGHTTP2_RST_STREAM, 0, 1, big_endian(NGHTTP2_CANCEL)), 400'000);
    }
    SECTION("headers without end")
    {
        flood = http2_frame(NGHTTP2_HEADERS, 0, 1, header_block(request_for("x"))) +
                repeated(http2_frame(NGHTTP2_CONTINUATION, 0, 1), 100);
    }
    SECTION("one long header, repeated from HPACK's table")
    {
        std::string indexed = header_block({{"long", std::string(4000, 'x')}});
        indexed[0] = '\x40';
        flood = http2_frame(NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS, 1,
                            header_block(request_for("x")) + indexed + std::string(10'000, '\xbe'));
    }
    SECTION("data on no stream")
    {
        flood = data_frame(0, "x");
        code = NGHTTP2_PROTOCOL_ERROR;
    }
    raw_peer peer{*this, *server};
    peer.send(flood);
    peer.run_until([&] { return peer.is_closed; });
    CHECK(peer.goaway_with == code);
    REQUIRE(closes.size() == 1);
    CHECK(closes[0] != errc::disconnected);
    check_serves(client);
}

TEST_CASE_METHOD(grpc_fixture, "grpc: a request that is reset in the same read never starts")
{
    raw_peer peer{*this, *server};
    peer.send(headers_frame(1, request_for(Notes::Hold.name())) + data_frame(1, prefixed("")) +
              http2_frame(NGHTTP2_RST_STREAM, 0, 1, big_endian(NGHTTP2_CANCEL)));
    peer.last_stream = 2;
    peer.check_serves();
    CHECK(held.empty());
}

TEST_CASE("grpc: a request that stalls is failed, though its connection lives")
{
    grpc_fixture test{grpc::speaking({.channel = {.stall_timeout = 100ms}})};
    raw_peer peer{test, *test.server};
    peer.send(headers_frame(1, request_for(Notes::Echo.name())) +
              data_frame(1, std::string(3, '\0'), false));
    CHECK(peer.await_end(1).headers.at("grpc-status") == "4");
    peer.last_stream = 2;
    peer.check_serves();

    peer.send(http2_frame(NGHTTP2_HEADERS, 0, 5, header_block(request_for(Notes::Sum.name()))));
    peer.run_until([&] { return peer.is_closed; });
    CHECK(test.closes.at(0) == errc::timed_out);
}

TEST_CASE("grpc: peers that never open their windows, or never finish, stay within the budget")
{
    constexpr std::size_t budget = 8 << 20;
    grpc_fixture test{grpc::speaking({.max_memory = budget})};
    test.server->bind(Notes::delete_,
                      [](const Note&) { return note(0, std::string(100'000, 'x')); });
    std::string calls;
    const int kind = GENERATE(0, 1, 2, 3);
    for (std::size_t id = 1; id < (kind == 3 ? 8000 : 80); id += 2) {
        const std::string_view method = kind == 0   ? Notes::delete_.name()
                                        : kind == 1 ? Notes::Count.name()
                                                    : Notes::Echo.name();
        const std::string endless =
            prefixed(note(1 << 30, std::string(10'000, 'x')).SerializeAsString());
        calls += headers_frame(id, request_for(method));
        calls += kind < 2 ? data_frame(id, endless)
                 : kind == 2
                     ? data_frame(id, '\0' + big_endian(1 << 20) + std::string(60'000, 'x'), false)
                     : "";
    }
    const std::string shut_window =
        big_endian(NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, 2) + big_endian(0);
    std::deque<raw_peer> greedy;
    std::size_t peak = 0;
    for (int count = 0; count < 8; ++count) {
        greedy.emplace_back(test, *test.server, shut_window).send(calls);
        test.check_serves(test.client);
        peak = std::max(peak, test.server->bytes_in_use());
    }
    CAPTURE(kind, peak);
    CHECK(peak > budget / 4);
    CHECK(peak <= budget + (budget / 4));
    if (kind == 0) { // Those that hold what others need are dropped.
        test.run_until([&] { return !test.closes.empty(); });
        CHECK(test.closes[0] == errc::overloaded);
    }
    greedy.clear();
    test.run_until([&] { return test.server->bytes_in_use() < budget / 16; });
}

TEST_CASE_METHOD(grpc_fixture, "grpc: a client makes an error of every bad response")
{
    raw_peer far{*this};
    const rpc::client own{
        loop, "test:1",
        grpc::speaking({.channel = {.max_message = 1000, .connector = [&](const auto&...) {
                                        return far.other_end();
                                    }}})};
    far.send(http2_frame(NGHTTP2_SETTINGS, 0, 0));
    std::size_t id = 1;
    const auto outcome_of = [&](const std::function<std::string()>& response) {
        const recorder<Note> seen = begin(own, Notes::Echo.name());
        far.await_end(id);
        far.send(response());
        id += 2;
        return outcome(seen).error;
    };
    const header_fields accepted{{":status", "200"}, {"content-type", "application/grpc+proto"}};
    const auto with_body = [&](const std::string& body,
                               const header_fields& trailers = {{"grpc-status", "0"}}) {
        return outcome_of([&] {
            return headers_frame(id, accepted) + data_frame(id, body, false) +
                   headers_frame(id, trailers, true);
        });
    };
    const auto with_http = [&](const std::string& status) {
        return outcome_of([&] {
            return headers_frame(id, {{":status", status}, {"content-type", "text/html"}}) +
                   data_frame(id, "<p>");
        });
    };
    const auto with_reset = [&](std::size_t code) {
        return outcome_of([&] { return http2_frame(NGHTTP2_RST_STREAM, 0, id, big_endian(code)); });
    };
    using enum grpc::status;

    CHECK_FALSE(with_body(prefixed("")));
    CHECK(grpc::status_of(with_body("")) == internal);
    CHECK(grpc::status_of(with_body(prefixed("\xff"))) == internal);
    CHECK(grpc::status_of(with_body(prefixed("abc").substr(0, 6))) == internal);
    CHECK(grpc::status_of(with_body(prefixed("", 1))) == internal);
    CHECK(grpc::status_of(with_body(prefixed(""), {{"other", "x"}})) == internal);
    CHECK(with_body(prefixed(std::string(1001, 'x'))) == errc::too_large);
    CHECK(grpc::status_of(with_body("", {{"grpc-status", "99"}})) == unknown);
    CHECK(grpc::status_of(with_body(prefixed(""), {{"grpc-status", "ok"}})) == unknown);
    CHECK(with_body("", {{"grpc-status", "5"}, {"grpc-message", "50%25 %zz%ff%"}}).message() ==
          "50% %zz\uFFFD%");
    CHECK(with_http("404") == errc::unknown_method);
    CHECK(with_http("503") == errc::dependency_down);
    CHECK(grpc::status_of(with_http("200")) == unknown);
    CHECK(with_reset(NGHTTP2_CANCEL) == errc::cancelled);
    CHECK(grpc::status_of(with_reset(NGHTTP2_NO_ERROR)) == internal);
    CHECK_FALSE(with_body(prefixed("")));

    CHECK(outcome_of([] { return data_frame(0, "x"); }) == errc::disconnected);
    CHECK_THAT(own.close_reason().message(), contains("HTTP/2"));
}

TEST_CASE_METHOD(
    grpc_fixture,
    "grpc: a call that a server hands back moves to a new connection, but not for ever")
{
    std::deque<raw_peer> servers;
    const connector dial = [&](const auto&...) { return servers.emplace_back(*this).other_end(); };
    const rpc::client own{loop, "test:1",
                          grpc::speaking({.channel = {.first_backoff = 4ms, .connector = dial}})};
    const std::string settings = http2_frame(NGHTTP2_SETTINGS, 0, 0);
    const std::string goaway = http2_frame(NGHTTP2_GOAWAY, 0, 0, big_endian(0) + big_endian(0));
    const recorder<Note> seen = begin(own, Notes::delete_.name(), note(5));
    for (const std::size_t index : {0U, 1U}) {
        run_until([&] { return servers.size() > index; });
        servers[index].send(settings);
        CHECK(servers[index].await_end(1).data == prefixed(note(5).SerializeAsString()));
        servers[index].send(goaway);
    }
    for (std::size_t index = 2; seen.size() == 0 && index < 20; ++index) {
        run_until([&] { return servers.size() > index || seen.size() != 0; });
        if (servers.size() > index) {
            servers[index].send(settings + goaway);
        }
    }
    CHECK(rpc::did_not_run(seen.only().error));
    CHECK(servers.size() <= 7);
}

TEST_CASE_METHOD(grpc_fixture, "grpc: a peer that makes bad streams and reads nothing is dropped")
{
    raw_peer peer{*this, *server};
    peer.is_reading = false;
    std::string flood;
    for (std::size_t id = 1; id < 400'000; id += 2) {
        flood += http2_frame(NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS, id, "\x82");
    }
    peer.send(flood);
    run_until([&] { return !closes.empty(); });
    CHECK_THAT(closes[0].message(), contains("without reading"));
}

TEST_CASE("grpc: the text of headers reads back, and a timeout is never early nor 1% late")
{
    std::mt19937_64 random{15};
    for (int round = 0; round < 2000; ++round) {
        std::string bytes(random() % 12, '\0');
        std::ranges::generate(bytes, [&] { return static_cast<char>(random()); });
        REQUIRE(act::detail::percent_decode(grpc::detail::percent_encode(bytes)) == bytes);
        const std::string digits = grpc::detail::to_base64(bytes);
        REQUIRE(grpc::detail::from_base64(digits + std::string((4 - digits.size() % 4) % 4, '=')) ==
                bytes);

        const clock::duration left{1 + (random() >> (2 + random() % 62))};
        const clock::duration read =
            grpc::detail::read_timeout(grpc::detail::timeout_text(left)).value().duration();
        REQUIRE(read >= left);
        REQUIRE(read - left <= left / 99);
    }
}

} // namespace
} // namespace act::test::grpc_bad_input
