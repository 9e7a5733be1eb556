#include "support/catch.hpp"

#include <act/channel/endpoint.hpp>

namespace act::test {
namespace {

const bool has_bus_scheme = endpoint::add_scheme("bus");

TEST_CASE("endpoint: text is read as people write it, and prints in one form")
{
    const auto [text, printed] = GENERATE(table<std::string, std::string>({
        {"127.0.0.1:80", "127.0.0.1:80"},
        {" localhost:0\n", "localhost:0"},
        {"tcp://example.test:65535", "example.test:65535"},
        {"[::1]:53", "[::1]:53"},
        {"udp:[fe80::1%lo]:53", "udp:[fe80::1%lo]:53"},
        {"unix:relative.sock", "unix:relative.sock"},
        {"unix:///run/a.sock", "unix:/run/a.sock"},
        {"bus:shop.orders", "bus:shop.orders"},
        {"bus:04222", "bus:4222"},
        {"/run/a.sock", "unix:/run/a.sock"},
        {"//run/a.sock", "unix:////run/a.sock"},
        {"tcp://unix:80", "tcp:unix:80"},
    }));
    CHECK(endpoint{text}.to_string() == printed);
    CHECK((endpoint{printed} == endpoint{text}));
}

TEST_CASE("endpoint: a scheme that was added is followed by a name")
{
    REQUIRE(has_bus_scheme);
    const endpoint parsed{"bus:shop:orders"};
    CHECK(parsed.over() == endpoint::protocol::named);
    CHECK(parsed.scheme() == "bus");
    CHECK(parsed.host() == "shop:orders");
    CHECK((parsed == endpoint::named("bus", "shop:orders")));
    CHECK((parsed != endpoint::named("other", "shop:orders")));
    CHECK(endpoint{"bus:80"}.scheme().empty());
}

TEST_CASE("endpoint: bad text is refused with its cause")
{
    const auto [text, cause] = GENERATE(table<std::string, std::string>({
        {"", "expected HOST:PORT"},
        {"localhost", "expected HOST:PORT"},
        {":80", "expected HOST:PORT"},
        {"[::1]", "expected HOST:PORT"},
        {"::1:80", "[ADDRESS]:PORT"},
        {"tcp:/host:80", "no slash"},
        {"tcp: host:80", "white space"},
        {"[[host]]:80", "bracket"},
        {"host:", "0 to 65535"},
        {"host:65536", "0 to 65535"},
        {"host:http", "0 to 65535"},
        {"bus:", "0 to 65535"},
        {"bus://host:80", "tcp, udp or unix"},
        {"host:-1", "0 to 65535"},
        {"host:80x", "0 to 65535"},
        {"http://host:80", "tcp, udp or unix"},
        {"unix:", "a path has"},
        {"unix:" + std::string(200, 'x'), "a path has"},
        {std::string{"a\0b:80", 6}, "null character"},
    }));
    CHECK_THROWS_WITH(endpoint{text}, contains(cause));
}

} // namespace
} // namespace act::test
