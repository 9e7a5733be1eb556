// A caller and a service in processes of their own, with a cluster between them.

#include "fixture.hpp"

#include <cstdio>
#include <cstdlib>
#include <filesystem>

namespace act::test {
namespace {

using namespace std::chrono_literals;

// Hidden: the next test runs it as a child, which prints each line that it is asked to.
TEST_CASE_METHOD(calling_fixture, "printing service", "[.]")
{
    const char* const url = std::getenv("ACT_NATS_URL");
    REQUIRE(url != nullptr);
    const auto print = [](const std::string& line) {
        std::puts(line.c_str());
        std::fflush(stdout);
    };
    shop_replica shop{*this, nats::broker{url}};
    shop.server.bind("print", print);
    REQUIRE(!readiness_of(*shop.service));
    print("ready");
    io.restart();
    io.run();
}

TEST_CASE_METHOD(calling_fixture,
                 "nats: no expired call runs in another process after a reconnection")
{
    const bool is_killed = GENERATE(false, true);
    nats_cluster nodes;
    child_process service{{"env", "ACT_NATS_URL=" + nodes[1].url(),
                           std::filesystem::read_symlink("/proc/self/exe"), "printing service"}};
    while (service.read_line() != "ready") {
    }
    const nats::broker moving{nodes[0].url(), {.connect_timeout = 1s, .peer_timeout = 1s}};
    const nats::client client{loop, moving, "shop"};
    call_until_answered(nats::client{loop, nats::broker{nodes[2].url()}, "shop"}, "print");
    call_until_answered(client, "print");
    // It stays with the node, and so shows when that has passed on what it held.
    const nats::client staying{
        loop, nats::broker{nodes[0].url(), {.peer_timeout = timeout::never()}}, "shop"};
    call_until_answered(staying, "print");

    nodes[0].pause();
    const recorder<rpc::value> expired;
    for (int each = 0; each < 50; ++each) {
        start_call(client, "print", args("expired"), expired, {.timeout = 100ms});
        start_call(staying, "print", args("expired"), expired, {.timeout = 100ms});
    }
    const recorder<rpc::value> held;
    start_call(staying, "print", args("held"), held, {.timeout = 1h});
    run_until([&] { return expired.size() == 100; });
    let_pass(200ms);
    if (is_killed) {
        nodes[0].kill();
    }
    run_until([&] { return moving.is_connected() && moving.server() != nodes[0].url(); });
    call_until_answered(client, "print");
    nodes[0].resume();
    run_until([&] { return held.size() != 0; });
    if (is_killed) {
        CHECK(held.only().error == errc::disconnected);
    } else {
        CHECK(!held.only().error);
        CHECK(service.read_line() == "held");
    }

    let_pass(100ms);
    CHECK(!call(client, "print", args("last")).error);
    CHECK(service.read_line() == "last");
    CHECK(expired.size() == 100);
    CHECK(std::ranges::all_of(expired.events(), [](const auto& each) { return bool{each.error}; }));
}

} // namespace
} // namespace act::test
