// Several clients side by side: keeping them in a container, and trying one after another.

#include "service_fixture.hpp"
#include "support/child_process.hpp"

#include <vector>

namespace act::test::replicas {

using namespace std::chrono_literals;

TEST_CASE_METHOD(service_fixture, "a client that is moved keeps its calls and methods")
{
    std::optional<rpc::peer> caller;
    server->on_open([&](const rpc::peer& opened) { caller = opened; });
    std::vector<rpc::client> clients;
    bind_usual(clients.emplace_back(loop, address));
    const auto waiting = begin_call(loop, clients.front(), "hold");
    ticket<rpc::value> work = take_held();

    clients.reserve(clients.capacity() + 1);
    std::move(work).complete(rpc::value::of(5));
    CHECK(outcome(waiting).value == rpc::value::of(5));
    check_serves(clients.front());
    check_serves(caller.value());
    CHECK(closes.empty());
}

TEST_CASE_METHOD(service_fixture, "a client that was moved from says so when it is used")
{
    rpc::client first{loop, address};
    const rpc::client second{std::move(first)};
    // NOLINTBEGIN(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
    CHECK_THAT(run_forked([&] { begin_call(loop, first, "add"); }).err, contains("was moved from"));
    CHECK_THAT(run_forked([&] { first.bind("one", [] {}); }).err, contains("was moved from"));
    // NOLINTEND(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
}

TEST_CASE_METHOD(service_fixture, "assigning to a client closes only the connection that it had")
{
    std::vector<rpc::client> clients;
    clients.emplace_back(loop, address);
    const auto replaced = begin_call(loop, clients.back(), "hold");
    const ticket<rpc::value> unwanted = take_held();
    clients.emplace_back(loop, address);
    const auto kept = begin_call(loop, clients.back(), "hold");
    ticket<rpc::value> work = take_held();

    clients.erase(clients.begin());
    CHECK(outcome(replaced).error == errc::disconnected);
    CHECK(await_stop(unwanted) == errc::cancelled);
    std::move(work).complete(rpc::value::of(5));
    CHECK(outcome(kept).value == rpc::value::of(5));
    check_serves(clients.front());
}

TEST_CASE_METHOD(service_fixture, "a client that was moved into a peer still closes at its end")
{
    std::optional<rpc::client> client{std::in_place, loop, address};
    const rpc::peer handle = std::move(*client);
    check_serves(handle);
    client.reset();
    CHECK(call(handle, "add", array_of(1, 2)).error == errc::disconnected);
}

TEST_CASE_METHOD(service_fixture, "a retry or hedge goes past a replica that is draining")
{
    rpc::server spare{loop};
    bind_usual(spare);
    std::vector<rpc::client> clients;
    clients.emplace_back(loop, address);
    clients.emplace_back(loop, spare.listen("127.0.0.1:0"));

    begin_call(loop, clients.front(), "hold"); // It keeps the connection open during the drain.
    const ticket<rpc::value> work = take_held();
    server->async_drain(loop.by_index(recorder<void>{}));
    REQUIRE(call(clients.front(), "add", array_of(1, 2)).error == errc::shut_down);

    const auto ask = [&](std::size_t attempt, child_tag<rpc::value> child) {
        clients.at(attempt).async_call<rpc::value>("add", array_of(1, 2), std::move(child));
    };
    const recorder<rpc::value> sum;
    if (GENERATE(true, false)) {
        async_retry<rpc::value>(loop, {.backoff = 0s}, ask, loop.by_index(sum));
    } else {
        async_hedge<rpc::value>(loop, {.delay = 1h}, ask, loop.by_index(sum));
    }
    CHECK(outcome(sum).error == act::error{});
    CHECK(sum.only().value == rpc::value::of(3));
}

TEST_CASE_METHOD(service_fixture, "a retry or hedge starts nothing after its own loop's shutdown")
{
    const rpc::client client{loop, address};
    std::size_t attempts = 0;
    const auto ask = [&](std::size_t /*attempt*/, child_tag<rpc::value> child) {
        ++attempts;
        client.async_call<rpc::value>("hold", array_of(), std::move(child));
    };
    const recorder<rpc::value> result;
    if (GENERATE(true, false)) {
        async_retry<rpc::value>(loop, {.backoff = 0s}, ask, loop.by_index(result));
    } else {
        async_hedge<rpc::value>(loop, {.delay = 1h}, ask, loop.by_index(result));
    }
    const ticket<rpc::value> work = take_held();
    loop.shutdown();
    CHECK(outcome(result).error == errc::shut_down);
    CHECK(attempts == 1);
}

} // namespace act::test::replicas
