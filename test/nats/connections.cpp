#include "../rpc/authority.hpp"
#include "fixture.hpp"
#include "support/threads.hpp"

#include <atomic>
#include <csignal>

namespace act::test {
namespace {

// Whoever started the tests may have ignored it.
[[maybe_unused]] const auto inherited_sigpipe = std::signal(SIGPIPE, SIG_DFL);

TEST_CASE_METHOD(calling_fixture, "nats: a password or a token gets in, and is never shown")
{
    const nats_server by_user{"authorization {user: ann, password: \"s3cr@t\"}"};
    CHECK(!try_broker(*this, "nats://ann:s3cr@t@" + by_user.address()));
    CHECK(
        !try_broker(*this, by_user.url(), {.credentials = {.user = "ann", .password = "s3cr@t"}}));
    CHECK(!try_broker(*this, "nats://%61nn:s3cr%40t@" + by_user.address()));
    const nats_server odd{R"(authorization {user: ann, password: 'a"b\c 100%'})"};
    CHECK(!try_broker(*this, R"(ann:a"b\c 100%@)" + odd.address()));
    const nats_server by_token{"authorization {token: s3cret}"};
    CHECK(!try_broker(*this, " s3cret@" + by_token.address() + "\n"));
    CHECK(!try_broker(*this, by_token.url(), {.credentials = {.token = "s3cret"}}));

    const nats::broker refused{"nats://ann:hunter2@" + by_user.address()};
    const act::error error = call(nats::client{loop, refused, "shop"}, "echo").error;
    check_error(error, errc::disconnected, "Authorization Violation");
    CHECK_THAT(error.message(), !contains("hunter2"));
    CHECK(refused.last_error() == errc::disconnected);
    CHECK(!refused.is_connected());
}

TEST_CASE_METHOD(calling_fixture, "nats: a file of credentials that is absent is named")
{
    const nats_server node{"authorization {token: s3cret}"};
    const temporary_folder empty;
    const std::string absent = empty.path() / "absent";
    check_error(try_broker(*this, node.url(), {.credentials = {.file = absent}}),
                errc::disconnected, absent);
    check_error(try_broker(*this, node.url(), {.credentials = {.nkey = "U", .seed_file = absent}}),
                errc::disconnected, absent);
}

TEST_CASE("nats: a bad URL is refused without being quoted")
{
    const std::string url = GENERATE(as<std::string>{}, "", "http://a:hunter2@localhost",
                                     "nats://a:hunter2", "nats://a:hunter2,b@localhost",
                                     "nats://a:hunter2%ff@localhost", "nats://hunter2@");
    CHECK_THROWS_WITH(nats::broker{url}, contains("bad NATS") && !contains("hunter2"));
}

TEST_CASE_METHOD(calling_fixture, "nats: TLS checks both sides")
{
    authority trusted;
    const authority::identity server = trusted.issue("DNS:broker.test");
    const authority::identity user = trusted.issue("DNS:user.test");
    const nats_server node{fmt::format(
        "tls {{cert_file: {:?}, key_file: {:?}, ca_file: {:?}, verify: true, timeout: 30}}",
        server.certificate_file, server.key_file, trusted.file())};
    const auto attempt = [&](const nats::tls_options& tls) {
        return try_broker(*this, "tls://" + node.address(), {.tls = tls});
    };
    CHECK(!attempt({trusted.file(), user.certificate_file, user.key_file, "broker.test"}));
    CHECK(attempt({trusted.file(), user.certificate_file, user.key_file, "other.test"}) ==
          errc::disconnected);
    CHECK(attempt({trusted.file(), user.certificate_file, user.key_file}) == errc::disconnected);
    CHECK(attempt({authority{}.file(), user.certificate_file, user.key_file, "broker.test"}) ==
          errc::disconnected);
    CHECK(attempt({.ca_file = trusted.file(), .host = "broker.test"}) == errc::disconnected);
    CHECK_THROWS_AS(attempt({.ca_file = trusted.file() + ".absent"}), std::invalid_argument);
    CHECK(!attempt({trusted.file(), user.certificate_file, user.key_file, "broker.test."}));
    const authority::identity other =
        trusted.issue("DNS:user.test", std::chrono::hours{1}, "ED25519");
    CHECK_THROWS_WITH(attempt({trusted.file(), user.certificate_file, other.key_file}),
                      contains("key values mismatch"));

    const nats_server plain;
    CHECK(try_broker(*this, "tls://" + plain.address()) == errc::disconnected);
}

TEST_CASE_METHOD(calling_fixture, "nats: a subscription that is not permitted is not ready")
{
    const nats_server node{"authorization {users: [{user: a, password: b, "
                           "permissions: {subscribe: {deny: [\"shop.0.echo\", \"long.>\"]}}}]}"};
    check_error(try_broker(*this, "a:b@" + node.address()), errc::failed, "shop.0.echo");

    rpc::server server{loop};
    server.bind("echo", [] {});
    const nats::broker broker{"a:b@" + node.address()};
    const nats::service lengthy{loop, broker, server, "long." + std::string(240, 'x')};
    check_error(readiness_of(lengthy), errc::failed, "long.xxx");
}

TEST_CASE_METHOD(calling_fixture, "nats: a broker and its users start no thread")
{
    const nats_server node;
    const auto before = thread_count();
    const nats::broker broker{node.url()};
    const shop_replica shop{*this, broker};
    const nats::client client{loop, broker, "shop"};
    CHECK(!call(client, "echo", args(1)).error);
    CHECK(thread_count() <= before);
}

TEST_CASE_METHOD(shop_fixture, "nats: loops on several threads share one broker")
{
    std::atomic<int> answered = 0;
    std::vector<std::jthread> threads;
    threads.reserve(3);
    for (int each = 0; each < 3; ++each) {
        threads.emplace_back([&answered, shared = broker] {
            asio::io_context own_io;
            const proactor own{own_io};
            const nats::client caller{own, shared, "shop"};
            for (int number = 0; number < 100; ++number) {
                caller.async_call<int>("echo", std::tuple{number},
                                       own.by_index([&, number](const event<int>& echoed) {
                                           answered += echoed.value == number ? 1 : 0;
                                       }));
            }
            own_io.run();
        });
    }
    run_until([&] { return answered == 300; });
    CHECK(shop.echoed == 300);
}

TEST_CASE_METHOD(calling_fixture, "nats: an account's own limit fails the one call that is over it")
{
    const nats_server node{"accounts {small {limits {max_payload: 65536}, "
                           "users: [{user: a, password: b}]}}"};
    shop_replica shop{*this, nats::broker{"a:b@" + node.address()}};
    const nats::broker broker{"a:b@" + node.address()};
    const nats::client client{loop, broker, "shop"};
    // Both are queued before there is a connection.
    const recorder<rpc::value> unrelated;
    start_call(client, "hold", args(), unrelated);
    check_error(call(client, "echo", args(std::string(100'000, 'x'))).error, errc::too_large,
                "limit of 65536");
    run_until([&] { return shop.held.size() == 1; });
    std::move(shop.held[0]).complete(1);
    run_until([&] { return unrelated.size() == 1; });
    CHECK(!unrelated.only().error);
    CHECK(!broker.last_error());
}

TEST_CASE_METHOD(calling_fixture, "nats: a node that stalls after its INFO is left for the next")
{
    authority trusted;
    const authority::identity identity = trusted.issue("IP:127.0.0.1");
    const nats_server node{fmt::format("tls {{cert_file: {:?}, key_file: {:?}, timeout: 30}}",
                                       identity.certificate_file, identity.key_file)};
    std::vector<stream_socket> stalled;
    const listener stalling{loop, "127.0.0.1:0", [&](stream_socket accepted) {
                                const std::string_view info = "INFO {\"tls_required\":true}\r\n";
                                stalled.emplace_back(std::move(accepted)).send(asio::buffer(info));
                            }};
    // The order of the two is random.
    for (int attempt = 0; stalled.empty() && attempt < 40; ++attempt) {
        const nats::broker broker{
            fmt::format("tls://{},tls://{}", stalling.local(), node.address()),
            {.tls = {.ca_file = trusted.file()}, .connect_timeout = std::chrono::seconds{1}}};
        const nats::client client{loop, broker, "shop"};
        run_until([&] { return call(client, "echo").error == errc::no_responders; });
        CHECK(broker.server() == node.url());
    }
    CHECK(!stalled.empty());
}

TEST_CASE_METHOD(calling_fixture, "nats: a peer that is no NATS server is named as the cause")
{
    const std::string said =
        GENERATE(as<std::string>{}, "HTTP/1.1 400 Bad Request\r\n", "INFO {\r\n",
                 "INFO {\"max_payload\": []}\r\n", "MSG a 1 99999999999\r\n");
    std::vector<stream_socket> peers;
    const listener other{loop, "127.0.0.1:0", [&](stream_socket accepted) {
                             peers.emplace_back(std::move(accepted)).send(asio::buffer(said));
                         }};
    const nats::client client{loop, nats::broker{other.local().to_string()}, "shop"};
    check_error(call(client, "echo").error, errc::disconnected,
                "cannot connect to nats://" + other.local().to_string());
}

TEST_CASE_METHOD(shop_fixture, "nats: SIGPIPE is left as it was")
{
    CHECK(std::signal(SIGPIPE, SIG_DFL) == SIG_DFL);
}

TEST_CASE_METHOD(calling_fixture, "nats: refusals that come together, or again, are each noticed")
{
    nats_server node{"authorization {users: [{user: a, password: b, permissions: {subscribe: "
                     "{deny: [\"one.echo\", \"two.act.cancel\", \"three.echo\"]}}}]}"};
    const nats::broker broker{"a:b@" + node.address()};
    rpc::server server{loop};
    int echoed = 0;
    server.bind("echo", [&] { ++echoed; });
    const nats::service first{loop, broker, server, "first"};
    REQUIRE(!readiness_of(first));

    node.pause();
    const nats::service one{loop, broker, server, "one"};
    const nats::service allowed{loop, broker, server, "allowed"};
    const nats::service two{loop, broker, server, "two"};
    const nats::service three{loop, broker, server, "three"};
    let_pass(std::chrono::milliseconds{50});
    node.resume();
    check_error(readiness_of(one), errc::failed, "one.echo");
    CHECK(!readiness_of(allowed));
    check_error(readiness_of(two), errc::failed, "two.act.cancel");
    check_error(readiness_of(three), errc::failed, "three.echo");
    for (int again = 0; again < 2; ++again) {
        check_error(readiness_of(nats::service{loop, broker, server, "one"}), errc::failed,
                    "one.echo");
    }

    const nats::client client{loop, broker, "allowed"};
    for (int each = 0; each < 20; ++each) {
        CHECK(!call(client, "echo").error);
    }
    CHECK(echoed == 20);
}

} // namespace
} // namespace act::test
