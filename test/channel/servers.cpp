// The channel and the sample codecs against real memcached, Redis and dnsmasq.

#include "support/servers.hpp"

#include "channel/client_fixture.hpp"
#include "codecs/dns.hpp"
#include "codecs/memcached.hpp"
#include "codecs/redis.hpp"

namespace act::test {
namespace {

using namespace std::chrono_literals;
namespace dns = sample::dns;
namespace memcached = sample::memcached;
namespace redis = sample::redis;

using cached = std::optional<std::string>;
using words = std::vector<std::string_view>;

TEST_CASE_METHOD(client_fixture, "memcached: thousands of calls in flight each get their own value")
{
    const loopback_server server = start_memcached();
    channel<memcached::codec> cache{loop, server.address()};
    const auto value_of = [](std::size_t number) { return fmt::format("\r\nEN O1\r\n{}", number); };
    std::vector<recorder<cached>> results;
    for (std::size_t number = 0; number < 3000; ++number) {
        const std::string key = fmt::format("key{}", number);
        start<bool>(cache, memcached::set{key, value_of(number)});
        results.push_back(start<cached>(cache, memcached::get{key}));
    }
    run();
    for (std::size_t number = 0; number < results.size(); ++number) {
        REQUIRE(results[number].only().value.value() == value_of(number));
    }
    CHECK(call<bool>(cache, memcached::erase{"key1"}).value);
    CHECK_FALSE(call<bool>(cache, memcached::erase{"key1"}).value);
    const event<cached> missing = call<cached>(cache, memcached::get{"key1"});
    CHECK_FALSE(missing.error);
    CHECK_FALSE(missing.value.has_value());
    CHECK(cache.strays() == 0);
}

TEST_CASE_METHOD(client_fixture, "memcached: an error line, or a bad key, fails only its own call")
{
    const loopback_server server = start_memcached();
    channel<memcached::codec> cache{loop, server.address()};
    const std::string large(900'000, 'v');
    const auto before = start<bool>(cache, memcached::set{"a", large});
    const auto too_large = start<bool>(cache, memcached::set{"b", large + large});
    for (const std::string_view key : {"", "a b", "a\r\nflush_all"}) {
        CHECK(call<bool>(cache, memcached::erase{key}).error == errc::bad_arguments);
    }
    CHECK(before.only().value);
    CHECK_THAT(too_large.only().error.message(), contains("too large"));
    CHECK((call<cached>(cache, memcached::get{"a"}).value == large));
}

TEST_CASE_METHOD(client_fixture, "memcached: a stopped server is found by its codec's probe")
{
    loopback_server server = start_memcached();
    channel<memcached::codec> cache{loop, server.address(), {.peer_timeout = 300ms}};
    server.process().stop();
    CHECK(call<bool>(cache, memcached::get{"a"}).error == errc::disconnected);
    CHECK_THAT(cache.close_reason().message(), contains("stopped answering"));
}

TEST_CASE_METHOD(client_fixture, "redis: replies of every kind follow the order of their commands")
{
    const loopback_server server = start_redis(home);
    channel<redis::codec> store{loop, server.address()};
    std::vector<recorder<redis::reply>> counts;
    counts.reserve(3000);
    for (int count = 0; count < 3000; ++count) {
        counts.push_back(start<redis::reply>(store, words{"INCR", "n"}));
    }
    const auto unknown = start<redis::reply>(store, words{"NONSENSE"});
    const auto unpaired = start<redis::reply>(store, words{"subscribe", "a", "b"});
    start<redis::reply>(store, words{"SET", "a key\r\n", "a\r\nvalue"});
    const auto both = call<redis::reply>(store, words{"MGET", "a key\r\n", "none"}).value.elements;
    for (std::int64_t expected = 0; const auto& count : counts) {
        REQUIRE(count.only().value.integer == ++expected);
    }
    CHECK_THAT(unknown.only().error.message(), contains("unknown command"));
    CHECK(unpaired.only().error == errc::bad_arguments);
    CHECK(both.at(0).text == "a\r\nvalue");
    CHECK(both.at(1).type == redis::reply::kind::nil);
}

TEST_CASE_METHOD(client_fixture, "redis: a late reply does not reach the next caller")
{
    const loopback_server server = start_redis(home);
    channel<redis::codec> store{loop, server.address()};
    channel<redis::codec> other{loop, server.address()};
    const recorder<redis::reply> popped;
    const token pop =
        store.async_call<redis::reply>(words{"BLPOP", "list", "0"}, loop.by_index(popped));
    run_until([&] { return store.is_connected() && !store.line()->has_output(); });
    loop.cancel(pop);
    loop.cancel(store.async_call<redis::reply>(words{"SET", "k", "unsent"}, loop.by_index(popped)));
    const auto next = start<redis::reply>(store, words{"EXISTS", "k"});
    call<redis::reply>(other, words{"RPUSH", "list", "late"});
    CHECK(popped.size() == 2);
    CHECK(next.only().value.type == redis::reply::kind::integer);
    CHECK(next.only().value.integer == 0);
    CHECK(store.strays() == 1);
}

TEST_CASE_METHOD(client_fixture, "dnsmasq: addresses, aliases and errors")
{
    const loopback_server server = start_dnsmasq(home);
    channel<dns::codec> names{loop, "udp:" + server.address()};
    const auto look_up = [&](dns::query asked) {
        const event<dns::addresses> answer = call<dns::addresses>(names, asked);
        return answer.error ? answer.error.message() : answer.value.at(0).to_string();
    };
    CHECK(look_up({"HOST300.Test."}) == "10.0.1.44");
    CHECK(look_up({"alias.test"}) == "10.0.0.7");
    CHECK(look_up({"six.test", dns::record::aaaa}) == "fd00::6");
    CHECK(look_up({"six.test"}) == "the name has no address");
    CHECK(look_up({"missing.test"}) == "no such name");
    CHECK(look_up({"elsewhere.invalid"}) == "the server refused the query");
    for (const std::string& bad : {std::string{}, std::string{"a..test"}, std::string(64, 'x')}) {
        CHECK(call<dns::addresses>(names, dns::query{bad}).error == errc::bad_arguments);
    }
}

TEST_CASE_METHOD(client_fixture, "dnsmasq: a truncated answer is refused, and comes whole over TCP")
{
    const loopback_server server = start_dnsmasq(home);
    channel<dns::codec> over_udp{loop, "udp:" + server.address()};
    CHECK(call<dns::addresses>(over_udp, dns::query{"many.test"}).error == errc::too_large);
    channel<dns::tcp_codec> over_tcp{loop, server.address()};
    const auto one = start<dns::addresses>(over_tcp, dns::query{"host1.test"});
    CHECK(call<dns::addresses>(over_tcp, dns::query{"many.test"}).value.size() == 100);
    CHECK(one.only().value.at(0).to_string() == "10.0.0.1");
}

TEST_CASE_METHOD(client_fixture, "dnsmasq: an answer that comes after a cancel is a stray")
{
    loopback_server server = start_dnsmasq(home);
    channel<dns::codec> names{loop, "udp:" + server.address()};
    server.process().stop();
    const recorder<dns::addresses> first;
    const token asked =
        names.async_call<dns::addresses>(dns::query{"host1.test"}, loop.by_index(first));
    run_until([&] { return !names.line()->has_output(); });
    loop.cancel(asked);
    run();
    server.process().signal(SIGCONT);
    CHECK(call<dns::addresses>(names, dns::query{"host2.test"}).value.at(0).to_string() ==
          "10.0.0.2");
    CHECK(first.only().error == errc::cancelled);
    CHECK(names.strays() == 1);
}

} // namespace
} // namespace act::test
