// The source ports of DNS queries, as a server sees them.

#include "channel/client_fixture.hpp"
#include "codecs/dns.hpp"

#include <asio/ip/udp.hpp>

#include <set>

namespace act::test::dns_ports {
namespace {

using namespace std::string_literals;
namespace dns = sample::dns;
using asio::ip::udp;

struct scripted_server : client_fixture {
    struct query {
        std::string bytes = std::string(512, '\0');
        udp::endpoint source = {};
        recorder<dns::addresses> result = {};
    };

    query ask()
    {
        query seen{.result = start<dns::addresses>(names, dns::query{"a.test"})};
        run_until([&] { return server.available() != 0; });
        seen.bytes.resize(server.receive_from(asio::buffer(seen.bytes), seen.source));
        return seen;
    }

    void answer(const query& asked, const udp::endpoint& to, char last_byte)
    {
        std::string reply = asked.bytes + "\xc0\x0c\0\1\0\1\0\0\0\0\0\4\x0a\0\0"s + last_byte;
        reply[2] = '\x81';
        reply[7] = 1;
        server.send_to(asio::buffer(reply), to);
    }

    void check_answered(const query& asked)
    {
        answer(asked, asked.source, 7);
        run_until([&] { return asked.result.size() != 0; });
        REQUIRE(asked.result.only().value.at(0).to_string() == "10.0.0.7");
    }

    udp::socket server{io, {asio::ip::address_v4::loopback(), 0}};
    channel<dns::codec> names{
        loop, {"127.0.0.1", server.local_endpoint().port(), endpoint::protocol::udp}};
};

TEST_CASE_METHOD(scripted_server, "dns ports: each query has a new one, which is closed afterwards")
{
    check_answered(ask());
    const std::size_t descriptors = open_descriptors();
    std::set<std::uint16_t> ports;
    for (int count = 0; count < 40; ++count) {
        const query asked = ask();
        ports.insert(asked.source.port());
        check_answered(asked);
    }
    CHECK(ports.size() > 30); // A few may come twice by chance.
    CHECK(open_descriptors() == descriptors);
}

TEST_CASE_METHOD(scripted_server, "dns ports: a reply counts only at the port of its query")
{
    const query first = ask();
    const query second = ask();
    answer(first, second.source, 66);
    check_answered(second);
    CHECK(names.strays() == 1);
    check_answered(first);
}

TEST_CASE_METHOD(scripted_server, "dns ports: a burst shares a bounded number")
{
    const std::size_t descriptors = open_descriptors();
    std::vector<query> burst;
    std::set<std::uint16_t> ports;
    while (burst.size() < 300) {
        ports.insert(burst.emplace_back(ask()).source.port());
    }
    CHECK(ports.size() == 128);
    for (const query& each : burst) {
        check_answered(each);
    }
    CHECK(open_descriptors() <= descriptors + 3);
}

} // namespace
} // namespace act::test::dns_ports
