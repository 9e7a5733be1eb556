// A server that is made again at its address, while its client has nothing in flight.

#include "authority.hpp"
#include "service_fixture.hpp"

namespace act::test::restarts {
namespace {

using namespace std::chrono_literals;

void restart(service_fixture& test, const endpoint& local)
{
    const rpc::options chosen = test.server->settings();
    test.bind_usual(test.server.emplace(test.loop, chosen));
    test.server->listen(local);
}

TEST_CASE("restarts: one costs an idle client no call, however soon the call follows")
{
    const std::string over = GENERATE(as<std::string>{}, "tcp", "tls", "unix");
    const std::string kind = GENERATE(as<std::string>{}, "plain", "stays", "hook", "method");
    const bool in_handler = GENERATE(false, true);
    CAPTURE(over, kind, in_handler);

    authority trusted;
    const temporary_folder folder;
    rpc::options serving;
    rpc::options calling{.channel = {.stay_connected = kind == "stays", .first_backoff = 1ms}};
    if (over == "tls") {
        const authority::identity own = trusted.issue("IP:127.0.0.1");
        serving.channel.tls = tls::server({own.certificate_file, own.key_file});
        calling.channel.tls = tls::client({trusted.file()});
    }
    service_fixture test{serving};
    const endpoint local =
        over == "unix" ? test.server->listen((folder.path() / "socket").string()) : test.address;
    rpc::client client{test.loop, local, calling};
    if (kind == "hook") {
        client.on_close([](const rpc::peer&, act::error) {});
    } else if (kind == "method") {
        client.bind("note", [] {});
    }

    for (int round = 0; round < 3; ++round) {
        // After a few exchanges, TCP delays its acknowledgements.
        for (int count = 0; count < 20; ++count) {
            test.check_serves(client);
        }
        recorder<rpc::value> next;
        const auto restart_and_call = [&] {
            restart(test, local);
            client.async_call<rpc::value>("add", array_of(1, 2), test.loop.by_index(next));
        };
        if (in_handler) {
            client.async_call<int>("add", array_of(1, 2),
                                   test.loop.by_index([&](event<int>) { restart_and_call(); }));
        } else {
            restart_and_call();
        }
        REQUIRE(test.outcome(next).error == act::error{});
    }
}

TEST_CASE_METHOD(service_fixture, "restarts: the old server's last messages still arrive")
{
    std::optional<rpc::peer> old_peer;
    server->on_open([&](const rpc::peer& opened) { old_peer = opened; });
    rpc::client client{loop, address};
    int notes = 0;
    client.bind("note", [&] { ++notes; });
    check_serves(client);
    for (int count = 0; count < 3000; ++count) {
        REQUIRE_FALSE(old_peer->notify("note", array_of()));
    }
    run_until([&] { return notes != 0; });
    REQUIRE(notes < 3000);
    restart(*this, address);

    token withdrawn;
    const auto first = begin_call(loop, client, "echo", array_of("first"));
    const auto cancelled = begin_call(loop, client, "hold", array_of(), {}, &withdrawn);
    const auto last = begin_call(loop, client, "hold", array_of(), {.timeout = 1h});
    recorder<rpc::value> from_hook;
    client.on_close([&](const rpc::peer&, act::error) {
        from_hook = begin_call(loop, client, "echo", array_of("hook"));
        loop.cancel(withdrawn);
    });
    take_held().complete(array_of());
    CHECK(outcome(first).value.as<std::string>() == "first");
    CHECK(outcome(cancelled).error == errc::cancelled);
    CHECK_FALSE(outcome(last).error);
    CHECK(outcome(from_hook).value.as<std::string>() == "hook");
    CHECK(held.empty());
    CHECK(notes == 3000);
}

} // namespace
} // namespace act::test::restarts
