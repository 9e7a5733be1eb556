#include "support/child_process.hpp"
#include "support/fixture.hpp"
#include "support/threads.hpp"

#include <act/rpc.hpp>
#include <act/rpc/multicore_server.hpp>

#include <iostream>
#include <optional>

namespace act::test {
namespace {

TEST_CASE_METHOD(loop_fixture, "an inherited multicore server refuses, and the parent's goes on")
{
    const temporary_folder folder;
    std::optional<rpc::multicore_server> cores{
        std::in_place, loop, 1,
        [](const initiator&, rpc::server& each) { each.bind("one", [] { return 1; }); }};
    const endpoint address = cores->listen("unix:" + (folder.path() / "socket").string());
    const auto call = [&] {
        const recorder<int> answer;
        const rpc::client client{loop, address};
        client.async_call<int>("one", std::tuple{}, loop.by_index(answer));
        run_until([&] { return answer.size() == 1; });
        return answer.only().value;
    };
    CHECK(call() == 1);
    run_until(other_threads_sleep);

    const process_result child = run_forked([&] {
        io.notify_fork(asio::io_context::fork_child);
        cores->async_drain(
            loop.by_index([](const event<void>& done) { std::cerr << done.error.message(); }));
        io.restart();
        io.run();
        cores.reset();
    });
    CHECK(child.exit_code == 0);
    CHECK_THAT(child.err, contains("act: this multicore_server was made before a fork"));
    CHECK(call() == 1);
}

TEST_CASE_METHOD(loop_fixture, "a child makes its own connection, and leaves the parent's alone")
{
    const temporary_folder folder;
    const endpoint address{"unix:" + (folder.path() / "socket").string()};
    // It serves until it is killed, and answers with the number of the caller's connection.
    child_process serving = child_process::fork([&] {
        asio::io_context own;
        const proactor own_loop{own};
        rpc::server server{own_loop};
        std::vector<rpc::peer> peers;
        server.on_open([&](const rpc::peer& opened) { peers.push_back(opened); });
        server.bind("which", [&](const rpc::request& call) {
            return std::ranges::find(peers, call.caller()) - peers.begin();
        });
        server.listen(address);
        std::cout << "ready\n" << std::flush;
        own.run_for(patience);
    });
    REQUIRE(serving.read_line() == "ready");

    rpc::client client{loop, address};
    const auto start = [&] {
        const recorder<int> answer;
        client.async_call<int>("which", std::tuple{}, loop.by_index(answer));
        return answer;
    };
    const auto finish = [&](const recorder<int>& answer) {
        run_until([&] { return answer.size() == 1; });
        return answer.only().error ? -1 : answer.only().value;
    };
    if (GENERATE(false, true)) { // Else it is still connecting.
        client.bind("keeps a read pending", [] {});
        CHECK(finish(start()) == 0);
    }
    const bool is_calling = GENERATE(false, true);
    const recorder<int> earlier = is_calling ? start() : recorder<int>{};

    const process_result child = run_forked([&] {
        io.notify_fork(asio::io_context::fork_child);
        std::cerr << finish(start()) << ' ' << (is_calling ? finish(earlier) : -1);
    });
    CHECK(child.err == "1 -1");
    CHECK((!is_calling || finish(earlier) == 0));
    CHECK(finish(start()) == 0);
}

TEST_CASE_METHOD(loop_fixture,
                 "a child that only destroys what it inherits does not disturb the parent")
{
    std::optional<rpc::server> server{std::in_place, loop};
    server->bind("one", [] { return 1; });
    const endpoint address = server->listen("127.0.0.1:0");
    const auto call = [&](const rpc::peer& callee) {
        const recorder<int> answer;
        callee.async_call<int>("one", std::tuple{}, loop.by_index(answer));
        run_until([&] { return answer.size() == 1; });
        return answer.only().value;
    };
    std::optional<rpc::client> connected{std::in_place, loop, address};
    CHECK(call(*connected) == 1);
    std::optional<rpc::client> connecting{std::in_place, loop, address};

    const process_result child = run_forked([&] {
        connecting.reset();
        connected.reset();
        server.reset();
    });
    CHECK(child.exit_code == 0);
    CHECK(call(*connected) == 1);
    CHECK(call(*connecting) == 1);
    CHECK(call(rpc::client{loop, address}) == 1);
    CHECK(!connected->close_reason());
}

} // namespace
} // namespace act::test
