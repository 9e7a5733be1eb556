// What a real Redis remembers of a connection, across a reconnection.

#include "channel/client_fixture.hpp"
#include "codecs/redis.hpp"
#include "support/servers.hpp"

#include <sstream>

namespace act::test::redis_state {
namespace {

namespace redis = sample::redis;
using words = std::vector<std::string_view>;

struct two_clients : client_fixture {
    two_clients()
    {
        REQUIRE(say(admin, {"AUTH", "secret"}) == "OK");
        REQUIRE(say(store, {"AUTH", "secret"}) == "OK");
    }

    std::string say(channel<redis::codec>& to, const words& command)
    {
        const event<redis::reply> done = call<redis::reply>(to, command);
        return done.error ? "error: " + done.error.message() : done.value.text;
    }

    void cut_connection()
    {
        REQUIRE(
            call<redis::reply>(admin, words{"CLIENT", "KILL", "TYPE", "normal"}).value.integer ==
            1);
    }

    /// Like `db5:keys=1`, for each database that has any.
    std::string keys()
    {
        std::string found;
        std::istringstream lines{say(admin, {"INFO", "keyspace"})};
        for (std::string line; std::getline(lines, line);) {
            found += line.starts_with("db") ? line.substr(0, line.find(',')) : "";
        }
        return found;
    }

    loopback_server server = start_redis(home, "secret");
    channel<redis::codec> admin{loop, server.address()};
    /// With no pause after a failed login, in which a call would fail at once.
    channel<redis::codec> store{loop, server.address(), {.first_backoff = clock::duration::zero()}};
};

TEST_CASE_METHOD(two_clients, "redis: the login, database and name survive a reconnection")
{
    say(store, {"select", "5"});
    say(store, {"CLIENT", "SETNAME", "shop"});
    CHECK_THAT(say(store, {"AUTH", "wrong"}), contains("WRONGPASS"));
    for (const std::string_view key : {"a", "b"}) {
        cut_connection();
        CHECK(say(store, {"SET", key, "v"}) == "OK");
    }
    CHECK(say(store, {"CLIENT", "GETNAME"}) == "shop");
    CHECK(keys() == "db5:keys=2");
}

TEST_CASE_METHOD(two_clients, "redis: nothing is written while the database cannot be restored")
{
    say(store, {"SELECT", "5"});
    say(admin, {"ACL", "SETUSER", "default", "-select"});
    cut_connection();
    CHECK(call<redis::reply>(store, words{"SET", "k", "v"}).error == errc::disconnected);
    CHECK_THAT(store.close_reason().message(), contains("NOPERM"));
    CHECK(keys().empty());
    say(admin, {"ACL", "SETUSER", "default", "+select"});
    CHECK(say(store, {"SET", "k", "v"}) == "OK");
    CHECK(keys() == "db5:keys=1");
}

TEST_CASE_METHOD(two_clients, "redis: the commands behind a SELECT that is refused are not sent")
{
    say(store, {"SELECT", "5"});
    const auto before = start<redis::reply>(store, words{"SET", "before", "v"});
    const auto refused = start<redis::reply>(store, words{"SELECT", "99"});
    CHECK(call<redis::reply>(store, words{"SET", "behind", "v"}).error == errc::disconnected);
    CHECK(before.only().value.text == "OK");
    CHECK_THAT(refused.only().error.message(), contains("out of range"));
    CHECK(say(store, {"GET", "before"}) == "v");
    CHECK(keys() == "db5:keys=1");
}

TEST_CASE_METHOD(two_clients, "redis: a SELECT counts even if its caller does not see the reply")
{
    if (GENERATE(false, true)) {
        loop.cancel(store.async_call<redis::reply>(words{"SELECT", "5"},
                                                   loop.by_index(recorder<redis::reply>{})));
    } else {
        start<redis::reply>(store, words{"QUIT"});
        CHECK(call<redis::reply>(store, words{"SELECT", "5"}).error == errc::disconnected);
    }
    CHECK(say(store, {"SET", "a", "v"}) == "OK");
    cut_connection();
    CHECK(say(store, {"SET", "b", "v"}) == "OK");
    CHECK(keys() == "db5:keys=2");
}

TEST_CASE_METHOD(two_clients, "redis: the rest of a transaction fails with its connection")
{
    const bool in_multi = GENERATE(false, true);
    say(store, in_multi ? words{"MULTI"} : words{"WATCH", "k"});
    cut_connection();
    if (!in_multi) {
        CHECK(say(store, {"PING"}) == "PONG");
        CHECK_THAT(say(store, {"MULTI"}), contains("inside a transaction"));
    }
    CHECK_THAT(say(store, {"SET", "k", "v"}), contains("inside a transaction"));
    if (GENERATE(false, true)) {
        CHECK_THAT(say(store, {"EXEC"}), contains("inside a transaction"));
    }
    CHECK(keys().empty());
    CHECK(say(store, {"MULTI"}) == "OK");
    CHECK_THAT(say(store, {"SELECT", "5"}), contains("inside MULTI"));
    CHECK(say(store, {"SET", "k", "v"}) == "QUEUED");
    say(store, {"EXEC"});
    CHECK(keys() == "db0:keys=1");
}

} // namespace
} // namespace act::test::redis_state
