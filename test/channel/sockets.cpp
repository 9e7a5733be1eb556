// What the system sees of the sockets: their flags, their options and their files.

#include "channel/client_fixture.hpp"
#include "codecs/dns.hpp"
#include "codecs/memcached.hpp"
#include "support/inheritance.hpp"

#include <act/channel/listener.hpp>

#include <asio/ip/udp.hpp>
#include <asio/local/stream_protocol.hpp>

#include <netinet/tcp.h>

#include <fstream>

namespace act::test::sockets {
namespace {

using cache = channel<sample::memcached::codec>;

struct keeping_listener : listener {
    keeping_listener(const initiator& loop, const endpoint& local)
        : listener{loop, local,
                   [this](stream_socket socket) { accepted.push_back(std::move(socket)); }}
    {
    }

    std::vector<stream_socket> accepted;
};

TEST_CASE_METHOD(client_fixture, "sockets: a child process inherits none")
{
    const asio::ip::udp::socket silent{io, {asio::ip::address_v4::loopback(), 0}};
    const endpoint by_udp{"127.0.0.1", silent.local_endpoint().port(), endpoint::protocol::udp};
    const std::size_t before = inheritable_descriptors();

    const keeping_listener by_tcp{loop, "127.0.0.1:0"};
    const keeping_listener by_path{loop, (home.path() / "socket").string()};
    const cache first{loop, by_tcp.local()};
    const cache second{loop, by_path.local()};
    const cache one_port{loop, by_udp};
    channel<sample::dns::codec> many_ports{loop, by_udp};
    start<sample::dns::addresses>(many_ports, sample::dns::query{"a.test"});
    run_until([&] {
        return !by_tcp.accepted.empty() && !by_path.accepted.empty() && one_port.is_connected() &&
               silent.available() != 0;
    });
    CHECK(inheritable_descriptors() == before);
}

TEST_CASE_METHOD(client_fixture, "sockets: a listener removes its own file, and no successor's")
{
    const std::filesystem::path path = home.path() / "socket";
    std::optional<keeping_listener> old{std::in_place, loop, path.string()};
    CHECK_THROWS_WITH(keeping_listener(loop, path.string()), contains("in use"));
    std::filesystem::remove(path);
    SECTION("another listener")
    {
        std::optional<keeping_listener> successor{std::in_place, loop, path.string()};
        old.reset();
        CHECK(std::filesystem::is_socket(path));
        successor.reset();
        CHECK_FALSE(std::filesystem::exists(path));
    }
    SECTION("a plain file")
    {
        std::ofstream{path} << "kept";
        old.reset();
        CHECK(std::filesystem::exists(path));
    }
}

TEST_CASE_METHOD(client_fixture,
                 "sockets: a dead listener's file is replaced, and a busy one's is not")
{
    const std::string path = home.path() / "socket";
    asio::local::stream_protocol::acceptor other{io, asio::local::stream_protocol{}};
    other.bind(path);
    other.listen(0);
    asio::local::stream_protocol::socket backlog{io};
    backlog.connect(path);
    CHECK_THROWS_WITH(keeping_listener(loop, path), contains("in use"));
    other.close();
    CHECK(keeping_listener(loop, path).local() == endpoint{path});
}

TEST_CASE_METHOD(client_fixture, "sockets: the kernel gives up on an idle peer at the peer timeout")
{
    const int seconds = GENERATE(2, 7, 60, 3600);
    keeping_listener accepting{loop, "127.0.0.1:0"};
    const cache idle{loop, accepting.local()};
    run_until([&] { return !accepting.accepted.empty(); });
    const auto option = [descriptor = accepting.accepted.front().native_handle()](int name) {
        int value = 0;
        socklen_t size = sizeof value;
        REQUIRE(::getsockopt(descriptor, IPPROTO_TCP, name, &value, &size) == 0);
        return value;
    };
    const auto tuned = server_transport(std::move(accepting.accepted.front()),
                                        {.peer_timeout = std::chrono::seconds{seconds}});
    CHECK(option(TCP_USER_TIMEOUT) == seconds * 1000);
    // It looks at the time only when a probe is due.
    CHECK(option(TCP_KEEPIDLE) + (option(TCP_KEEPCNT) * option(TCP_KEEPINTVL)) == seconds);
}

} // namespace
} // namespace act::test::sockets
