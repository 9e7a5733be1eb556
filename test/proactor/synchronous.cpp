#include "support/fixture.hpp"

#include <asio/local/connect_pair.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/post.hpp>
#include <asio/strand.hpp>
#include <asio/write.hpp>

#include <future>
#include <optional>
#include <stdexcept>

namespace act::test::synchronous {
namespace {

using namespace std::chrono_literals;
using local_socket = asio::local::stream_protocol::socket;
using int_starter = std::function<void(blocking_tag<int>)>;

std::future<event<int>> call_elsewhere(initiator loop, int_starter start, options chosen = {})
{
    return std::async(std::launch::async,
                      [loop = std::move(loop), start = std::move(start), chosen] {
                          return call_blocking<int>(loop, start, chosen);
                      });
}

template <class T>
bool is_ready(const std::future<T>& result)
{
    return result.wait_for(0s) == std::future_status::ready;
}

} // namespace

TEST_CASE_METHOD(loop_fixture, "a readiness wait is demultiplexed like any completion")
{
    std::array ends{local_socket{io}, local_socket{io}};
    asio::local::connect_pair(ends[0], ends[1]);
    const recorder<void> readable;
    const recorder<void> silent;
    const token wait = ends[0].async_wait(local_socket::wait_read, loop.by_index(readable));
    ends[1].async_wait(local_socket::wait_read, loop.by_index(silent, {.timeout = 1ms}));
    asio::write(ends[1], asio::buffer("abc", 3));
    run();
    CHECK(readable.only().token == wait);
    CHECK(!readable.only().error);
    CHECK(ends[0].available() == 3);
    CHECK(silent.only().error == errc::timed_out);
}

TEST_CASE_METHOD(loop_fixture, "a blocking call reads into its caller's stack")
{
    std::array ends{local_socket{io}, local_socket{io}};
    asio::local::connect_pair(ends[0], ends[1]);
    asio::write(ends[1], asio::buffer("abc", 3));
    auto result = std::async(std::launch::async, [&] {
        std::array<char, 8> bytes{};
        const auto read = [&](auto tag) {
            ends[0].async_read_some(asio::buffer(bytes), std::move(tag));
        };
        const event<std::size_t> some = call_blocking<std::size_t>(loop, read);
        const event<std::size_t> more = call_blocking<std::size_t>(loop, read, {.timeout = 5ms});
        return std::pair{std::string{bytes.data(), some.value}, more.error};
    });
    run_until([&] { return is_ready(result); });
    const auto [text, error] = result.get();
    CHECK(text == "abc");
    CHECK(error == errc::timed_out);
}

TEST_CASE_METHOD(loop_fixture, "each blocking thread gets its own results")
{
    const auto count_own = [&](int first) {
        int own = 0;
        for (int value = first; value < first + 200; ++value) {
            const int_starter echo = [&](auto tag) {
                loop.initiate<int>(std::move(tag)).complete(value);
            };
            own += call_blocking<int>(loop, echo).value == value ? 1 : 0;
        }
        return own;
    };
    std::array threads{std::async(std::launch::async, count_own, 1000),
                       std::async(std::launch::async, count_own, 2000)};
    run_until([&] { return is_ready(threads[0]) && is_ready(threads[1]); });
    CHECK(threads[0].get() == 200);
    CHECK(threads[1].get() == 200);
}

TEST_CASE_METHOD(loop_fixture, "a blocking call reports a start that throws or drops its tag")
{
    auto thrown = call_elsewhere(loop, [](auto) { throw std::runtime_error{"no luck"}; });
    auto dropped = call_elsewhere(loop, [](auto) {});
    run_until([&] { return is_ready(thrown) && is_ready(dropped); });
    CHECK_THROWS_WITH(thrown.get(), "no luck");
    CHECK(dropped.get().error == errc::abandoned);
}

TEST_CASE_METHOD(loop_fixture, "a blocking call on a thread that runs the loop is refused")
{
    const asio::any_io_executor plain = io.get_executor();
    const std::array<asio::any_io_executor, 3> executors{plain, asio::make_strand(io),
                                                         asio::make_strand(plain)};
    const proactor own{executors[GENERATE(0U, 1U, 2U)]};
    std::error_code error;
    asio::post(io, [&] {
        error = call_blocking<int>(own, int_starter{[](auto) {}}, {.timeout = patience}).error;
    });
    run();
    CHECK(error == std::errc::resource_deadlock_would_occur);
}

TEST_CASE_METHOD(loop_fixture, "a blocking call ends though nobody runs the loop")
{
    std::optional<proactor> own{std::in_place, io};
    const initiator handle = *own;
    bool started = false;
    const int_starter start = [&](auto) { started = true; };
    CHECK(call_blocking<int>(handle, start, {.timeout = 1ms}).error == errc::timed_out);

    auto waiting = call_elsewhere(handle, start);
    CHECK(waiting.wait_for(5ms) == std::future_status::timeout);
    GENERATE(true, false) ? own->shutdown() : own.reset();
    CHECK(waiting.get().error == errc::shut_down);
    CHECK(call_blocking<int>(handle, start).error == errc::shut_down);
    run();
    CHECK(!started);
}

TEST_CASE_METHOD(loop_fixture, "a blocking call ends with the proactor, once its service lets go")
{
    std::optional<proactor> own{std::in_place, io};
    const bool holds = GENERATE(false, true);
    ticket<int> work;
    auto waiting = call_elsewhere(*own, [&](auto tag) {
        work = own->initiate<int>(std::move(tag));
        if (holds) {
            work.hold();
        }
    });
    run_until([&] { return static_cast<bool>(work); });
    GENERATE(true, false) ? own->shutdown() : own.reset();
    io.restart();
    io.poll();
    if (holds) {
        CHECK(waiting.wait_for(5ms) == std::future_status::timeout);
        work = {};
        run();
    }
    CHECK(waiting.get().error == errc::shut_down);
}

} // namespace act::test::synchronous
