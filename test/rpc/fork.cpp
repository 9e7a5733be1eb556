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

} // namespace
} // namespace act::test
