// The sample codecs, on bytes that no well-behaved server would send.

#include "channel/offline.hpp"
#include "codecs/dns.hpp"
#include "codecs/memcached.hpp"
#include "codecs/redis.hpp"

#include <array>
#include <random>

namespace act::test {
namespace {

using namespace std::string_literals;

constexpr std::array<std::string_view, 1> ping{"PING"};

/// One query in flight, and the start of its reply.
struct dns_exchange : offline<sample::dns::codec> {
    dns_exchange() : offline{{}, multiplexer::framing::datagrams}
    {
        reply[2] = '\x81';
        reply[7] = 1;
    }

    started<sample::dns::addresses> asked =
        call<sample::dns::addresses>(sample::dns::query{"A.test."});
    std::string reply = sent().substr(sizeof(detail::datagram_prefix));
};

std::string address_record(const std::string& owner = "\xc0\x0c")
{
    return owner + "\0\1\0\1\0\0\0\0\0\4\x0a\0\0\7"s;
}

TEST_CASE("dns codec: a reply with the right id and another question is passed over")
{
    dns_exchange net;
    std::string forged = net.reply + address_record();
    forged[13] = 'b';
    net.receive(forged);
    CHECK(net.asked.result.size() == 0);
    CHECK(net.line->strays() == 1);
    net.reply[13] = 'A';
    net.receive(net.reply + address_record());
    CHECK(net.asked.result.only().value.at(0).to_string() == "10.0.0.7");
}

TEST_CASE("dns codec: a bad answer fails its call")
{
    const auto [answer, cause] = GENERATE(table<std::string, std::string>({
        {address_record("\xc0\x18"), "does not end"},
        {address_record("\1x\xc0\x18"), "does not end"},
        {address_record("\xff\xff"), "cut short"},
        {address_record().substr(0, 14), "cut short"},
        {address_record().replace(5, 1, "\3"), "no address"},
        {address_record("\1b\xc0\x0e"), "no address"},
    }));
    dns_exchange net;
    CHECK_FALSE(net.receive(net.reply + answer));
    CHECK_THAT(net.asked.result.only().error.message(), contains(cause));
}

TEST_CASE("dns codec: no part of a truncated answer is used")
{
    dns_exchange net;
    net.reply[2] = '\x83';
    net.receive(net.reply + address_record());
    CHECK(net.asked.result.only().error == errc::too_large);
}

TEST_CASE("redis codec: claimed sizes and depth are not trusted")
{
    offline<sample::redis::codec> net;
    const auto call = net.call<sample::redis::reply>(ping);
    net.sent();
    SECTION("a long string")
    {
        CHECK(net.receive("$2000000000\r\n") == errc::too_large);
    }
    SECTION("a count that overflows")
    {
        CHECK(net.receive("*99999999999\r\n") == errc::malformed);
    }
    SECTION("another protocol")
    {
        CHECK(net.receive("HTTP/1.1 400\r\n") == errc::malformed);
    }
    SECTION("deep nesting")
    {
        std::string nested;
        for (int depth = 0; depth < 100'000; ++depth) {
            nested += "*1\r\n";
        }
        CHECK_FALSE(net.receive(nested + ":1\r\n"));
        CHECK(call.result.only().error == errc::too_deep);
    }
}

TEST_CASE("redis codec: a long reply can come one byte at a time")
{
    std::string bytes = "*20002\r\n$4\r\n\r\n\r\n\r\n+" + std::string(100'000, 'x') + "\r\n";
    for (int count = 0; count < 20'000; ++count) {
        bytes += ":-7\r\n";
    }
    offline<sample::redis::codec> net;
    const auto call = net.call<sample::redis::reply>(ping);
    net.sent();
    for (const char byte : bytes) {
        net.receive({&byte, 1});
    }
    const auto& elements = call.result.only().value.elements;
    REQUIRE(elements.size() == 20'002);
    CHECK(elements[0].text == "\r\n\r\n");
    CHECK(elements[1].text.size() == 100'000);
    CHECK(elements.back().integer == -7);
}

TEST_CASE("memcached codec: a miss with no opaque, as before 1.6.18, ends the oldest call")
{
    offline<sample::memcached::codec> net;
    const auto missing = net.call<std::optional<std::string>>(sample::memcached::get{"a"});
    const auto present = net.call<std::optional<std::string>>(sample::memcached::get{"b"});
    net.sent();
    CHECK_FALSE(net.receive(fmt::format("EN\r\nVA 1 O{:x}\r\nv\r\n", present.token.bits())));
    CHECK_FALSE(missing.result.only().error);
    CHECK_FALSE(missing.result.only().value.has_value());
    CHECK(present.result.only().value.value() == "v");
}

TEST_CASE("memcached codec: bad replies close the connection")
{
    const auto [bytes, fault] = GENERATE(table<std::string, errc>({
        {"VA 4000000000 O1\r\n", errc::too_large},
        {"VA -1 O1\r\n", errc::malformed},
        {"VA 1 O1\r\nlong\r\n", errc::malformed},
        {"HD\r\n", errc::malformed},
        {std::string(600, 'x'), errc::malformed},
    }));
    offline<sample::memcached::codec> net;
    CHECK(net.receive(bytes) == fault);
}

TEST_CASE("codecs: a damaged reply ends its call at most once, and breaks nothing")
{
    const unsigned seed = GENERATE(range(1U, 4U));
    std::mt19937 random{seed};
    const auto damaged = [&](std::string bytes) {
        for (auto count = 1 + (random() % 3); count != 0; --count) {
            bytes[random() % bytes.size()] =
                random() % 2 == 0 ? static_cast<char>(random()) : bytes[random() % bytes.size()];
        }
        return bytes.substr(0, random() % 4 == 0 ? random() % bytes.size() : bytes.size());
    };
    const auto survives = [&](auto& net, const auto& call, const std::string& reply) {
        net.sent();
        net.receive(damaged(reply));
        net.line->close();
        net.run();
        REQUIRE(call.result.size() == 1);
    };
    for (int round = 0; round < 300; ++round) {
        dns_exchange names;
        survives(names, names.asked, names.reply + address_record());
        offline<sample::redis::codec> store;
        survives(store, store.call<sample::redis::reply>(ping),
                 "*3\r\n$2\r\nab\r\n*2\r\n:1\r\n$-1\r\n-no\r\n");
        offline<sample::memcached::codec> cache;
        const auto got = cache.call<std::optional<std::string>>(sample::memcached::get{"k"});
        survives(cache, got, fmt::format("VA 2 O{}\r\nab\r\n", got.token));
    }
}

} // namespace
} // namespace act::test
