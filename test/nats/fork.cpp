#include "support/child_process.hpp"
#include "support/fixture.hpp"
#include "support/nats_server.hpp"
#include "support/threads.hpp"

#include <act/nats.hpp>

#include <iostream>
#include <optional>

namespace act::test {
namespace {

TEST_CASE_METHOD(loop_fixture, "an inherited broker refuses, and the parent's stays connected")
{
    const nats_server node;
    std::optional<nats::broker> broker{std::in_place, node.url()};
    std::optional<nats::client> client{std::in_place, loop, *broker, "nobody"};
    const auto call = [&] {
        const recorder<int> answer;
        client->async_call<int>("one", std::tuple{}, loop.by_index(answer));
        io.restart();
        io.run();
        return answer.events().at(0).error;
    };
    CHECK(call() == errc::no_responders);
    run_until(other_threads_sleep);

    const process_result child = run_forked([&] {
        io.notify_fork(asio::io_context::fork_child);
        std::cerr << call().message();
        client.reset();
        broker.reset();
    });
    CHECK(child.exit_code == 0);
    CHECK_THAT(child.err, contains("act: this nats::broker was made before a fork"));
    CHECK(call() == errc::no_responders);
}

} // namespace
} // namespace act::test
