// What Asio's users expect of an I/O object.

#include "file_fixture.hpp"

#include <act/services/thread_pool.hpp>
#include <act/services/timer_service.hpp>

#include <asio/co_spawn.hpp>
#include <asio/use_future.hpp>

#include <array>

namespace act::test {

TEST_CASE_METHOD(file_fixture, "a service has its loop's executor, and a coroutine needs no token")
{
    serve_both_ways();
    timer_service timers{loop};
    thread_pool pool{loop, {.threads = 1}};
    CHECK(timers.get_executor() == loop.get_executor());
    CHECK(pool.get_executor() == loop.get_executor());
    CHECK(files->get_executor() == loop.get_executor());

    const std::filesystem::path path = make("text", "abc");
    const open_options both_ways{.access = file_access::read_write};
    std::array<std::byte, 2> start{};
    const auto use_each = [&]() -> asio::awaitable<int> {
        co_await timers.async_wait(std::chrono::milliseconds{1});
        co_await timers.async_wait_until(loop.now());
        co_await timers.async_every(std::chrono::milliseconds{1});
        file opened = co_await files->async_open(path, both_ways);
        co_await files->async_read(opened, 0, start);
        co_await files->async_write(opened, 3, start);
        co_await files->async_sync(opened);
        co_await files->async_close(std::move(opened));
        const auto answer = [] { return 42; };
        co_return co_await pool.async_run(answer);
    };
    std::future<int> result = asio::co_spawn(io, use_each, asio::use_future);
    run();
    CHECK(result.get() == 42);
    CHECK(contents(path) == "abcab");
}

} // namespace act::test
