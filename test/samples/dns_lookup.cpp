#include "support/catch.hpp"
#include "support/servers.hpp"

#include <asio/ip/udp.hpp>

namespace act::test {
namespace {

process_result look_up(const std::string& server, std::vector<std::string> arguments)
{
    arguments.insert(arguments.begin(), {ACT_SAMPLES_DIR "/dns_lookup", "--server", server});
    return run_process(arguments);
}

TEST_CASE("dns_lookup: a thousand names, in the order given")
{
    const temporary_folder home;
    const loopback_server server = start_dnsmasq(home);
    std::vector<std::string> names;
    std::string expected;
    for (int number = 999; number >= 0; --number) {
        names.push_back(numbered_host(number));
        expected += fmt::format("{} {}\n", names.back(), numbered_address(number));
    }
    const process_result found = look_up(server.address(), names);
    CHECK(found.err.empty());
    CHECK(found.exit_code == 0);
    CHECK(found.out == expected);
}

TEST_CASE("dns_lookup: names as people type them, and names that fail")
{
    const temporary_folder home;
    const loopback_server server = start_dnsmasq(home);
    const process_result found = look_up(fmt::format("localhost:{}", server.port()),
                                         {"HOST1.Test.", "missing.test", "a..b", "alias.test"});
    CHECK(found.out == "HOST1.Test. 10.0.0.1\nalias.test 10.0.0.7\n");
    CHECK_THAT(found.err, contains("missing.test: no such name") && contains("a..b: a name is"));
    CHECK(found.exit_code == 1);
    CHECK(look_up(server.address(), {"--ipv6", "six.test"}).out == "six.test fd00::6\n");
}

TEST_CASE("dns_lookup: an answer that does not fit a datagram is fetched over TCP")
{
    const temporary_folder home;
    const loopback_server server = start_dnsmasq(home);
    const process_result found = look_up(server.address(), {"many.test", "host1.test"});
    CHECK_THAT(found.out, contains("many.test 10.1.0.") && contains("\nhost1.test 10.0.0.1\n"));
    CHECK(found.exit_code == 0);
}

TEST_CASE("dns_lookup: a silent server is asked again, and then reported")
{
    asio::io_context io;
    asio::ip::udp::socket silent{io, {asio::ip::address_v4::loopback(), 0}};
    const process_result found =
        look_up(fmt::format("127.0.0.1:{}", silent.local_endpoint().port()),
                {"--timeout-ms", "1000", "--attempts", "2", "a.test"});
    CHECK_THAT(found.err, contains("a.test: no answer from 127.0.0.1"));
    CHECK(found.exit_code == 1);
    int queries = 0;
    for (std::string datagram(512, '\0'); silent.available() != 0; ++queries) {
        silent.receive(asio::buffer(datagram));
    }
    CHECK(queries == 2);
}

TEST_CASE("dns_lookup: there is no default server")
{
    const process_result found = run_process({ACT_SAMPLES_DIR "/dns_lookup", "a.test"});
    CHECK_THAT(found.err, contains("--server is required"));
    CHECK(found.exit_code == 2);
}

} // namespace
} // namespace act::test
