// A client whose server sends one line in the clear before the TLS handshake.

#include "authority.hpp"
#include "support/fixture.hpp"

#include <act/channel/channel.hpp>

#include <asio/ip/tcp.hpp>
#include <asio/ssl/stream.hpp>
#include <asio/write.hpp>

namespace act::test::first_line {
namespace {

struct line_collector : codec {
    static constexpr id_policy ids = id_policy::in_order();

    static frame scan(std::string_view input)
    {
        const std::size_t end = input.find('\n');
        return end == std::string_view::npos ? frame::incomplete() : frame::message(end + 1);
    }

    void on_message(std::string_view text) { lines.emplace_back(text); }
    static bool listens() noexcept { return true; }

    std::vector<std::string> lines;
};

struct greeting_server : loop_fixture {
    /// Sends `in_the_clear`, shakes hands, sends one more line, and closes.
    void serve(const std::string& in_the_clear)
    {
        const authority::identity own = trusted.issue("IP:127.0.0.1");
        const tls serving = tls::server({own.certificate_file, own.key_file});
        asio::ip::tcp::acceptor accepting{io, {asio::ip::address_v4::loopback(), 0}};
        const channel_options calling{.reconnect = false,
                                      .tls = tls::client({trusted.file()}).after_first_line()};
        client.emplace(loop, accepting.local_endpoint(), calling);

        asio::ssl::stream<asio::ip::tcp::socket> server{io, serving.context()};
        accepting.accept(server.next_layer());
        const auto close = [&](auto... /*results*/) { server.next_layer().close(); };
        const auto send_second = [&](std::error_code error) {
            if (!error) {
                asio::async_write(server, asio::buffer(std::string_view{"second\n"}), close);
            }
        };
        asio::async_write(server.next_layer(), asio::buffer(in_the_clear), [&](auto... /*sent*/) {
            server.async_handshake(asio::ssl::stream_base::server, send_second);
        });
        run();
    }

    authority trusted;
    std::optional<channel<line_collector>> client;
};

TEST_CASE_METHOD(greeting_server, "tls: the server's first line comes before the encrypted input")
{
    const std::string first = std::string(GENERATE(0U, 100U, (1U << 20) - 1), 'x') + '\n';
    serve(first);
    CHECK((client->codec().lines == std::vector<std::string>{first, "second\n"}));
}

TEST_CASE_METHOD(greeting_server, "tls: bytes between the first line and the handshake are refused")
{
    serve("first\nmore\n");
    CHECK(client->codec().lines.empty());
    CHECK_THAT(client->close_reason().message(), contains("more than its first line"));
}

TEST_CASE_METHOD(greeting_server, "tls: a first line over the limit is refused")
{
    serve(std::string(1U << 20, 'x') + '\n');
    CHECK(client->codec().lines.empty());
    CHECK_THAT(client->close_reason().message(), contains("over 1 MiB"));
}

} // namespace
} // namespace act::test::first_line
