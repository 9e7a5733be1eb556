// What Asio's users expect of an I/O object.

#include "topic/listener.hpp"

#include <asio/co_spawn.hpp>
#include <asio/use_future.hpp>

namespace act::test {

TEST_CASE_METHOD(topic_fixture, "a subscriber has its loop's executor, and needs no token")
{
    const topic<buffer> frames = bus.open("frames", {.max_size = 8, .blocks = 1});
    const subscriber<buffer> reader{loop, frames, "frames"};
    const thread_group workers{"workers"};
    CHECK(reader.get_executor() == loop.get_executor());
    CHECK(workers.get_executor() == workers.loop().get_executor());

    const auto receive = [&]() -> asio::awaitable<std::size_t> {
        const message<buffer> next = co_await reader.async_subscribe();
        co_return next.data.size();
    };
    const auto send = [&]() -> asio::awaitable<void> {
        loaned_buffer loaned = co_await frames.async_loan(loop, 5);
        co_await frames.async_publish(loop, std::move(loaned));
    };
    std::future<std::size_t> received = asio::co_spawn(io, receive, asio::use_future);
    run_until([&] { return reader.is_ready(); });
    std::future<void> sent = asio::co_spawn(io, send, asio::use_future);
    run();
    CHECK_NOTHROW(sent.get());
    CHECK(received.get() == 5);
}

} // namespace act::test
