// Tags on a program's own asio::ssl::stream.

#include "authority.hpp"
#include "proactor/sockets.hpp"

#include <asio/read.hpp>
#include <asio/ssl.hpp>
#include <asio/write.hpp>

namespace act::test::tagged_tls {
namespace {

using tls_stream = asio::ssl::stream<tcp::socket>;

class stream_fixture : public loop_fixture {
public:
    stream_fixture()
    {
        const authority::identity own = trusted.issue("DNS:localhost");
        serving.use_certificate_chain_file(own.certificate_file);
        serving.use_private_key_file(own.key_file, asio::ssl::context::pem);
        connected_pair link{io};
        link.near.set_option(tcp::socket::send_buffer_size{4096});
        near = std::make_unique<tls_stream>(std::move(link.near), calling);
        far = std::make_unique<tls_stream>(std::move(link.far), serving);
    }

    authority trusted;
    asio::ssl::context calling{asio::ssl::context::tls_client};
    asio::ssl::context serving{asio::ssl::context::tls_server};
    std::unique_ptr<tls_stream> near;
    std::unique_ptr<tls_stream> far;
    recorder<void> shaken;
};

TEST_CASE_METHOD(stream_fixture, "no step of a TLS handshake runs once its group is gone")
{
    std::optional<group> owner{std::in_place, loop};
    near->async_handshake(tls_stream::client, loop.by_index(shaken, {.group = *owner}));
    far->async_handshake(tls_stream::server, [](std::error_code /*cut short*/) {});
    for (int steps = GENERATE(0, 1, 2); steps > 0; --steps) {
        io.poll_one();
    }
    owner.reset();
    near.reset();
    run();
    CHECK(shaken.size() == 0);
}

TEST_CASE_METHOD(stream_fixture, "a TLS write that times out cannot be continued into garbage")
{
    near->async_handshake(tls_stream::client, loop.by_index(shaken));
    far->async_handshake(tls_stream::server, loop.by_index(shaken));
    run();
    const std::string large(std::size_t{16} << 20, 'x');
    const recorder<std::size_t> first;
    asio::async_write(*near, asio::buffer(large), loop.by_index(first, {.timeout = 500ms}));
    run();
    REQUIRE(first.only().error == errc::timed_out);

    const recorder<std::size_t> rest;
    const recorder<std::size_t> read;
    std::string arrived;
    asio::async_write(*near, asio::buffer(large) + first.only().value, loop.by_index(rest));
    asio::async_read(*far, asio::dynamic_buffer(arrived), loop.by_index(read));
    run();
    CHECK(rest.only().error == asio::error::broken_pipe);
    CHECK(read.only().error == asio::ssl::error::stream_truncated);
    CHECK(arrived.size() >= first.only().value);
    CHECK(arrived.find_first_not_of('x') == std::string::npos);
}

} // namespace
} // namespace act::test::tagged_tls
