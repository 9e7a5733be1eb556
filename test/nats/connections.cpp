#include "../rpc/authority.hpp"
#include "fixture.hpp"

#include <nats/nats.h>

#include <csignal>
#include <filesystem>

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

TEST_CASE_METHOD(calling_fixture, "nats: files of credentials, and other settings, reach nats.c")
{
    const nats_server node{"authorization {token: s3cret}"};
    const temporary_folder empty;
    const std::string absent = empty.path() / "absent";
    check_error(try_broker(*this, node.url(), {.credentials = {.file = absent}}),
                errc::disconnected, absent);
    check_error(try_broker(*this, node.url(), {.credentials = {.nkey = "U", .seed_file = absent}}),
                errc::disconnected, absent);
    CHECK(!try_broker(*this, node.url(), {.configure = [](natsOptions* settings) {
        natsOptions_SetToken(settings, "s3cret");
    }}));
}

TEST_CASE("nats: a bad URL is refused without being quoted")
{
    const std::string url =
        GENERATE(as<std::string>{}, "", "http://a:hunter2@localhost", "nats://a:hunter2",
                 "nats://a:hunter2,b@localhost", "nats://a:hunter2\"@localhost", "nats://hunter2@");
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
                           "permissions: {subscribe: {deny: \"shop.0.echo\"}}}]}"};
    check_error(try_broker(*this, "a:b@" + node.address()), errc::failed, "shop.0.echo");
}

TEST_CASE_METHOD(shop_fixture, "nats: subscriptions start no threads")
{
    const auto threads = [] {
        return std::ranges::distance(std::filesystem::directory_iterator{"/proc/self/task"});
    };
    CHECK(!call(client, "echo", args(1)).error);
    const auto before = threads();
    for (int each = 0; each < 100; ++each) {
        shop.server.bind(fmt::format("method{}", each), [] {});
    }
    REQUIRE(!readiness_of(*shop.service));
    CHECK(threads() <= before);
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
