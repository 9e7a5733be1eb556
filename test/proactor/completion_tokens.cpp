// Asio's completion tokens on this library's operations, and `with` on both kinds.

#include "sockets.hpp"
#include "support/counted.hpp"
#include "support/deferred.hpp"

#include <asio/bind_cancellation_slot.hpp>
#include <asio/bind_executor.hpp>
#include <asio/co_spawn.hpp>
#include <asio/steady_timer.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/use_future.hpp>

namespace act::test {
namespace {

/// A service that gives back its argument, and never answers zero.
void echo_unless_zero(ticket<int> work, int value)
{
    value != 0 ? std::move(work).complete(value) : static_cast<void>(std::move(work).release());
}

template <class Token>
auto async_echo(const initiator& loop, int value, Token&& token)
{
    return loop.async<int>(std::forward<Token>(token), &echo_unless_zero, value);
}

/// A plain Asio handler that records its calls.
template <class T>
struct callback : recorder<T> {
    void operator()(std::error_code error, T value) const
    {
        this->events().push_back({.error = error, .value = value});
    }
};

void echo_counted(ticket<counted> work, const std::tuple<counted>& arguments)
{
    std::move(work).complete(std::get<0>(arguments));
}

asio::awaitable<void> await_every_shape(const initiator& loop, connected_pair& link, int& reached)
{
    group owner{loop};
    const counted local;
    co_await loop.async<counted>(asio::use_awaitable, &echo_counted, std::tuple{local});
    const counted result = co_await loop.async<counted>(
        loop.with({.timeout = 1h, .group = owner, .label = "echo"}, asio::use_awaitable),
        &echo_counted, std::tuple{local});
    link.far.send(asio::buffer("abc", 3));
    const std::size_t size = co_await link.near.async_read_some(
        link.space(), loop.with({.timeout = 1h}, asio::use_awaitable));
    reached = static_cast<int>(size) + co_await async_echo(loop, 4, asio::use_awaitable);
    co_await owner.async_close(asio::use_awaitable);
    co_await link.near.async_read_some(link.space(),
                                       loop.with({.timeout = 1ms}, asio::use_awaitable));
}

asio::awaitable<void> await_for_ever(const initiator& loop, options chosen)
{
    const counted local;
    co_await async_echo(loop, 0, loop.with(chosen, asio::use_awaitable));
    FAIL_CHECK("the coroutine was resumed");
}

} // namespace

TEST_CASE_METHOD(loop_fixture, "callbacks, futures and deferred work on our operations")
{
    const callback<int> plain;
    const callback<int> late;
    const callback<int> lazy;
    const callback<int> lazy_and_late;
    async_echo(loop, 1, plain);
    async_echo(loop, 0, loop.with({.timeout = 1ms}, late));
    auto value = async_echo(loop, 2, asio::use_future);
    auto failure = async_echo(loop, 0, loop.with({.timeout = 1ms}, asio::use_future));
    auto first = async_echo(loop, 3, deferred);
    auto second = async_echo(loop, 0, loop.with({.timeout = 1ms}, deferred));
    CHECK(loop.stats().started == 4);
    std::move(first)(lazy);
    std::move(second)(lazy_and_late);
    CHECK(plain.size() + lazy.size() == 0);
    run();
    CHECK(plain.only().value == 1);
    CHECK(late.only().error == errc::timed_out);
    CHECK(value.get() == 2);
    CHECK_THROWS_WITH(failure.get(), contains("timed out"));
    CHECK(lazy.only().value == 3);
    CHECK(lazy_and_late.only().error == errc::timed_out);
}

TEST_CASE_METHOD(loop_fixture, "with gives a deadline to any token on Asio's operations")
{
    connected_pair link{io};
    tcp::acceptor listener = listen_on_loopback(io);
    asio::steady_timer timer{io, 1h};
    const options soon{.timeout = 1ms};
    const callback<std::size_t> seen;
    std::error_code accepted;
    link.near.async_read_some(link.space(), loop.with(soon, seen));
    link.near.async_read_some(link.space(), loop.with(soon, deferred))(seen);
    auto waited = timer.async_wait(loop.with(soon, asio::use_future));
    listener.async_accept(loop.with(soon, [&](std::error_code error, tcp::socket socket) {
        accepted = error;
        CHECK_FALSE(socket.is_open());
    }));
    run();
    REQUIRE(seen.size() == 2);
    CHECK(seen.events()[0].error == errc::timed_out);
    CHECK(seen.events()[1].error == errc::timed_out);
    CHECK_THROWS_WITH(waited.get(), contains("timed out"));
    CHECK(accepted == errc::timed_out);
}

TEST_CASE_METHOD(loop_fixture, "a handler's cancellation slot cancels its operation, and no later")
{
    connected_pair link{io};
    std::array<asio::cancellation_signal, 2> signals;
    const callback<int> ours;
    const callback<std::size_t> theirs;
    async_echo(loop, 0, asio::bind_cancellation_slot(signals[0].slot(), ours));
    link.near.async_read_some(
        link.space(), loop.with({}, asio::bind_cancellation_slot(signals[1].slot(), theirs)));
    const auto emit = [&](asio::cancellation_type type) {
        for (asio::cancellation_signal& signal : signals) {
            signal.emit(type);
        }
        io.restart();
        io.poll();
    };
    emit(asio::cancellation_type::total);
    CHECK(loop.stats().pending == 2);
    emit(asio::cancellation_type::terminal);
    CHECK(ours.only().error == errc::cancelled);
    CHECK(theirs.only().error == errc::cancelled);

    const callback<int> successor;
    async_echo(loop, 0, successor);
    emit(asio::cancellation_type::terminal);
    CHECK(successor.size() == 0);
    loop.shutdown();
}

TEST_CASE_METHOD(loop_fixture, "a handler runs on its own executor, which is kept running for it")
{
    asio::io_context elsewhere;
    asio::cancellation_signal signal;
    const callback<int> seen;
    async_echo(loop, 0,
               asio::bind_cancellation_slot(signal.slot(), asio::bind_executor(elsewhere, seen)));
    elsewhere.poll();
    CHECK_FALSE(elsewhere.stopped());
    signal.emit(asio::cancellation_type::terminal);
    run();
    CHECK(seen.size() == 0);
    elsewhere.run_for(patience);
    CHECK(elsewhere.stopped());
    CHECK(seen.only().error == errc::cancelled);
}

TEST_CASE_METHOD(loop_fixture, "each shape of co_await destroys what it constructs, once")
{
    connected_pair link{io};
    int reached = 0;
    const recorder<void> ended;
    asio::co_spawn(io, await_every_shape(loop, link, reached), loop.by_index(ended));
    run();
    CHECK(reached == 7);
    CHECK(ended.only().error == errc::timed_out);
    CHECK(counted::live.empty());
}

TEST_CASE_METHOD(loop_fixture, "a waiting coroutine is unwound by a cancel, a group or a proactor")
{
    std::optional<proactor> inner{io};
    std::optional<group> owner{*inner};
    const recorder<void> ended;
    const token spawned =
        asio::co_spawn(io, await_for_ever(*inner, {.group = *owner}), loop.by_index(ended));
    run_until([&] { return inner->stats().pending == 1; });
    const int way = GENERATE(0, 1, 2);
    if (way == 0) {
        loop.cancel(spawned);
    } else {
        way == 1 ? owner.reset() : inner.reset();
    }
    run();
    CHECK(ended.only().error == (way == 0 ? errc::cancelled : errc::abandoned));
    CHECK(counted::live.empty());
}

TEST_CASE_METHOD(loop_fixture, "a named service is copied for each operation")
{
    auto counter = [calls = 0](ticket<int> work) mutable { std::move(work).complete(++calls); };
    int sum = 0;
    const auto add = [&sum](std::error_code /*error*/, int value) { sum += value; };
    loop.async<int>(add, counter);
    loop.async<int>(add, std::as_const(counter));
    loop.async<int>(loop.by_index([&sum](event<int> done) { sum += done.value; }), counter);
    run();
    CHECK(sum == 3);
}

} // namespace act::test
