#include "authority.hpp"
#include "service_fixture.hpp"

#include <asio/read.hpp>
#include <asio/ssl/stream.hpp>
#include <asio/write.hpp>

#include <csignal>
#include <cstdlib>

namespace act::test::secured {
namespace {

using namespace std::chrono_literals;

constexpr const char* loopback_names = "DNS:localhost,IP:127.0.0.1,IP:::1";

rpc::options serving(const authority::identity& own, const std::string& client_ca = {})
{
    return {.channel = {.tls = tls::server({own.certificate_file, own.key_file, client_ca})}};
}

rpc::options calling(const tls::client_settings& settings)
{
    return {.channel = {.tls = tls::client(settings)}};
}

/// Why a client with these options cannot call.
std::string refusal(service_fixture& test, const endpoint& remote, const rpc::options& chosen)
{
    const rpc::client client{test.loop, remote, chosen};
    CHECK(test.call(client, "hold").error == errc::disconnected);
    CHECK(test.held.empty());
    return client.close_reason().message();
}

TEST_CASE("tls: calls by name and by address, small and large")
{
    authority trusted;
    service_fixture test{serving(trusted.issue(loopback_names))};
    const std::string large(3 << 20, 'x');
    for (const endpoint& remote : {test.address, endpoint{"localhost", test.address.port()},
                                   test.server->listen("[::1]:0")}) {
        CAPTURE(remote.to_string());
        const rpc::client client{test.loop, remote, calling({trusted.file()})};
        test.check_serves(client);
        CHECK((test.call(client, "echo", array_of(large)).value.as<std::string>() == large));
        test.check_serves(client);
    }
}

TEST_CASE("tls: each end sees the certificate that it has verified, and no other")
{
    authority trusted;
    const bool asks_clients = GENERATE(false, true);
    service_fixture test{
        serving(trusted.issue(loopback_names), asks_clients ? trusted.file() : "")};
    std::optional<certificate> seen;
    test.server->bind("who", [&](const rpc::request& call) { seen = call.caller().certificate(); });
    const authority::identity own = trusted.issue("DNS:orders.test,URI:spiffe://shop/orders");
    const rpc::client client{test.loop, test.address,
                             calling({.ca_file = trusted.file(),
                                      .certificate_file = own.certificate_file,
                                      .key_file = own.key_file})};
    CHECK_FALSE(client.certificate());
    CHECK_FALSE(test.call(client, "who").error);
    CHECK(client.certificate().value_or(certificate{}).dns_names ==
          std::vector<std::string>{"localhost"});
    REQUIRE(seen.has_value() == asks_clients);
    if (seen) {
        CHECK(seen->subject == "CN=holder");
        CHECK(seen->common_name == "holder");
        CHECK(seen->dns_names == std::vector<std::string>{"orders.test"});
        CHECK(seen->uris == std::vector<std::string>{"spiffe://shop/orders"});
        CHECK_FALSE(seen->der.empty());
    }
    client.close();
    CHECK_FALSE(client.certificate());
}

TEST_CASE("tls: a certificate for another name is refused, unless that name is expected")
{
    authority trusted;
    service_fixture test{serving(trusted.issue("DNS:other.test"))};
    CHECK_THAT(refusal(test, {"localhost", test.address.port()}, calling({trusted.file()})),
               contains("hostname mismatch"));
    CHECK_THAT(refusal(test, test.address, calling({trusted.file()})),
               contains("IP address mismatch"));
    test.check_serves(
        rpc::client{test.loop, test.address,
                    calling({.ca_file = trusted.file(), .server_name = "other.test"})});
}

TEST_CASE("tls: a certificate from an unknown authority is refused, also by default")
{
    authority unknown;
    const authority trusted;
    service_fixture test{serving(unknown.issue(loopback_names))};
    CHECK_THAT(refusal(test, test.address, calling({trusted.file()})),
               contains("handshake failed: certificate signature failure"));
    CHECK_THAT(refusal(test, test.address, calling({})),
               contains("handshake failed: unable to get local issuer"));
}

TEST_CASE("tls: an expired certificate is refused")
{
    authority trusted;
    service_fixture test{serving(trusted.issue(loopback_names, -1h))};
    CHECK_THAT(refusal(test, test.address, calling({trusted.file()})), contains("has expired"));
}

TEST_CASE("tls: a server can require a client's certificate")
{
    authority trusted;
    authority unknown;
    service_fixture test{serving(trusted.issue(loopback_names), trusted.file())};
    const auto showing = [&](const authority::identity& own) {
        return calling({trusted.file(), own.certificate_file, own.key_file});
    };
    for (const rpc::options& bad : {showing({}), showing(unknown.issue("DNS:client.test")),
                                    showing(trusted.issue("DNS:client.test", -1h))}) {
        refusal(test, test.address, bad);
        CHECK_THAT(test.await_close().message(), contains("handshake failed"));
        test.closes.clear();
    }
    test.check_serves(
        rpc::client{test.loop, test.address, showing(trusted.issue("DNS:client.test"))});
}

TEST_CASE("tls: neither end falls back to plain text")
{
    authority trusted;
    service_fixture test{serving(trusted.issue(loopback_names))};
    refusal(test, test.address, {});
    CHECK_THAT(test.await_close().message(), contains("does not speak TLS"));
    rpc::server plain{test.loop};
    test.bind_usual(plain);
    CHECK_THAT(refusal(test, plain.listen("127.0.0.1:0"), calling({trusted.file()})),
               contains("handshake failed"));
}

TEST_CASE("tls: a file that cannot be used is named")
{
    authority trusted;
    const authority::identity one = trusted.issue(loopback_names);
    const authority::identity other = trusted.issue(loopback_names);
    CHECK_THROWS_WITH(tls::client({trusted.file() + ".missing"}),
                      contains(".missing") && contains("No such file"));
    CHECK_THROWS_WITH(tls::client({one.key_file}), contains(one.key_file));
    CHECK_THROWS_WITH(tls::server({one.certificate_file, other.key_file}),
                      contains(other.key_file));
    CHECK_THROWS_WITH(tls::client({"/"}), contains("Is a directory"));
}

TEST_CASE("tls: a key of another algorithm than its certificate is refused at the start")
{
    authority trusted;
    const authority::identity one = trusted.issue(loopback_names);
    const authority::identity other = trusted.issue(loopback_names, 1h, "ED25519");
    const auto is_refusal = contains(fmt::format("{:?}: key values mismatch", other.key_file));
    CHECK_THROWS_WITH(tls::server({one.certificate_file, other.key_file}), is_refusal);
    CHECK_THROWS_WITH(tls::client({trusted.file(), one.certificate_file, other.key_file}),
                      is_refusal);
    service_fixture test{serving(other)};
    test.check_serves(rpc::client{test.loop, test.address, calling({trusted.file()})});
}

TEST_CASE("tls: a name may end in a dot")
{
    authority trusted;
    service_fixture test{serving(trusted.issue(loopback_names))};
    test.check_serves(
        rpc::client{test.loop, test.address,
                    calling({.ca_file = trusted.file(), .server_name = "localhost."})});
}

TEST_CASE("tls: the system's authorities are those of SSL_CERT_FILE, if that is set")
{
    authority trusted;
    service_fixture test{serving(trusted.issue(loopback_names))};
    const char* const variable = X509_get_default_cert_file_env();
    const char* const inherited = std::getenv(variable);
    const std::string before = inherited != nullptr ? inherited : X509_get_default_cert_file();
    ::setenv(variable, trusted.file().c_str(), 1);
    const rpc::options by_default = calling({});
    ::setenv(variable, before.c_str(), 1);
    test.check_serves(rpc::client{test.loop, test.address, by_default});
}

TEST_CASE("tls: a clean close sends close_notify, from either side")
{
    using stream_type = asio::ssl::stream<asio::ip::tcp::socket>;
    const std::string closer = GENERATE(as<std::string>{}, "server", "drain", "answer", "client");
    CAPTURE(closer);
    authority trusted;
    const rpc::options as_server = serving(trusted.issue(loopback_names));
    const rpc::options as_client = calling({trusted.file()});
    service_fixture test{as_server};
    const bool is_server = closer == "client";
    stream_type other{test.io, (is_server ? as_server : as_client).channel.tls.context()};
    std::optional<rpc::client> client;
    bool is_open = false;
    if (is_server) {
        asio::ip::tcp::acceptor accepting{test.io, {asio::ip::address_v4::loopback(), 0}};
        client.emplace(test.loop, accepting.local_endpoint(), as_client);
        accepting.accept(other.next_layer());
    } else {
        other.next_layer().connect(test.address);
    }
    (is_server ? static_cast<rpc::methods&>(*client) : *test.server).on_open([&](const rpc::peer&) {
        is_open = true;
    });
    std::optional<std::error_code> ended;
    const auto keep_error = [&](std::error_code error, auto... /*size*/) { ended = error; };
    other.async_handshake(is_server ? stream_type::server : stream_type::client, keep_error);
    test.run_until([&] { return is_open && ended; });

    ended.reset();
    std::string received;
    if (closer == "answer") {
        other.async_shutdown(keep_error);
    } else {
        asio::async_read(other, asio::dynamic_buffer(received), keep_error);
    }
    if (closer == "server") {
        test.server.reset();
    } else if (closer == "drain") {
        test.server->async_drain(test.loop.by_index(recorder<void>{}));
    }
    client.reset();
    test.run_until([&] { return ended.has_value(); });
    CAPTURE(ended->message());
    CHECK((closer == "answer" ? !*ended : *ended == asio_error_code{asio::error::eof}));
}

TEST_CASE("tls: a peer that stalls in the handshake is dropped")
{
    authority trusted;
    rpc::options impatient = serving(trusted.issue(loopback_names));
    impatient.channel.connect_timeout = 200ms;
    service_fixture test{impatient};
    asio::ip::tcp::socket stalled{test.io};
    stalled.connect(test.address);
    asio::write(stalled, asio::buffer("\x16\x03\x01", 3));
    CHECK_THAT(test.await_close().message(), contains("handshake timed out"));
    CHECK(test.server->connections() == 0);

    const asio::ip::tcp::acceptor silent{test.io, {asio::ip::address_v4::loopback(), 0}};
    impatient.channel.tls = tls::client({trusted.file()});
    CHECK_THAT(refusal(test, silent.local_endpoint(), impatient), contains("timed out"));
}

TEST_CASE("tls: an idle client lets the loop end, and outlives a restart of its server")
{
    authority trusted;
    const rpc::options chosen = serving(trusted.issue(loopback_names));
    service_fixture test{chosen};
    const rpc::client client{test.loop, test.address, calling({trusted.file()})};
    test.check_serves(client);
    test.server.reset();
    test.run();
    test.bind_usual(test.server.emplace(test.loop, chosen));
    test.server->listen(test.address);
    test.check_serves(client);
}

TEST_CASE("tls: writing to a peer that has gone is an error and no signal, as it is without TLS")
{
    const bool secure = GENERATE(false, true);
    const bool by_reset = GENERATE(false, true);
    CAPTURE(secure, by_reset);
    const auto inherited = std::signal(SIGPIPE, SIG_DFL);
    authority trusted;
    const temporary_folder folder;
    service_fixture test{secure ? serving(trusted.issue(loopback_names)) : rpc::options{}};
    int accepted = -1;
    const listener door{test.loop, by_reset ? "127.0.0.1:0" : (folder.path() / "socket").string(),
                        [&](stream_socket socket) {
                            socket.set_option(stream_socket::linger{true, 0});
                            accepted = socket.native_handle();
                            test.server->adopt(std::move(socket));
                        }};
    const rpc::client client{
        test.loop, door.local(),
        secure ? calling({.ca_file = trusted.file(), .server_name = "localhost"}) : rpc::options{}};
    test.check_serves(client);

    const auto doomed = begin_call(test.loop, client, "echo", array_of(std::string(1 << 20, 'x')));
    if (by_reset) {
        test.server.reset();
    } else { // On a Unix socket the very first write then meets EPIPE.
        ::shutdown(accepted, SHUT_RD);
    }
    CHECK(test.outcome(doomed).error == errc::disconnected);
    CHECK((by_reset || client.close_reason() == asio::error::broken_pipe));
    CHECK(std::signal(SIGPIPE, inherited) == SIG_DFL);
}

} // namespace
} // namespace act::test::secured
