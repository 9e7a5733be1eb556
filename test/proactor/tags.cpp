// Tags on Asio's own operations.

#include "sockets.hpp"

#include <asio/co_spawn.hpp>
#include <asio/dispatch.hpp>
#include <asio/post.hpp>
#include <asio/read.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/write.hpp>

#include <csignal>
#include <numeric>
#include <random>
#include <stdexcept>

namespace act::test {
namespace {

asio::awaitable<int> answer_after(asio::steady_timer& timer, int value)
{
    co_await timer.async_wait(asio::use_awaitable);
    if (value < 0) {
        throw std::out_of_range{"negative"};
    }
    co_return value;
}

} // namespace

TEST_CASE_METHOD(loop_fixture, "a tagged read gives its bytes, a timeout, a cancel or Asio's error")
{
    connected_pair link{io};
    const recorder<std::size_t> seen;
    operation<std::size_t> record{seen};
    const bool by_pointer = GENERATE(false, true);
    const auto read = [&](timeout limit) {
        return by_pointer
                   ? link.near.async_read_some(link.space(), loop.by_pointer(record, {limit}))
                   : link.near.async_read_some(link.space(), loop.by_index(seen, {limit}));
    };
    const auto outcome = [&] {
        seen.events().clear();
        run();
        return seen.only();
    };

    const time_point start = clock::now();
    read(2ms);
    CHECK(outcome().error == errc::timed_out);
    CHECK(clock::now() - start >= 2ms);

    token reading = read(1h);
    CHECK((by_pointer ? record.cancel() : loop.cancel(reading)));
    CHECK(outcome().error == errc::cancelled);

    reading = read(1h);
    link.far.send(asio::buffer("abc", 3));
    CHECK(outcome().value == 3);
    CHECK(seen.only().token == reading);

    read(1h);
    link.far.close();
    CHECK(outcome().error == asio::error::eof);
}

TEST_CASE_METHOD(loop_fixture, "a composed operation that times out says how much it moved")
{
    connected_pair link{io};
    const recorder<std::size_t> read;
    const recorder<std::size_t> written;
    link.far.send(asio::buffer("abc", 3));
    link.near.wait(tcp::socket::wait_read);
    link.near.set_option(tcp::socket::send_buffer_size{4096});
    const std::string large(std::size_t{16} << 20, 'x');
    asio::async_read(link.near, link.space(), loop.by_index(read, {.timeout = 5ms}));
    asio::async_write(link.near, asio::buffer(large), loop.by_index(written, {.timeout = 5ms}));
    run();
    CHECK(read.only().error == errc::timed_out);
    CHECK(read.only().value == 3);
    CHECK(written.only().error == errc::timed_out);

    link.near.close();
    std::string arrived;
    asio_error_code end;
    asio::read(link.far, asio::dynamic_buffer(arrived), end);
    CHECK(written.only().value == arrived.size());
}

TEST_CASE_METHOD(loop_fixture, "reads that are cancelled at random lose no byte")
{
    connected_pair link{io};
    std::mt19937 random{1};
    std::string sent(200, '\0');
    std::iota(sent.begin(), sent.end(), '\0');
    std::string arrived;
    for (std::size_t next = 0; arrived.size() < sent.size();) {
        const recorder<std::size_t> seen;
        const token reading = link.near.async_read_some(link.space(), loop.by_index(seen));
        if (next < sent.size() && random() % 2 == 0) {
            link.far.send(asio::buffer(&sent[next++], 1));
        }
        io.restart();
        for (auto steps = random() % 3; steps > 0; --steps) {
            io.poll_one();
        }
        loop.cancel(reading);
        run();
        arrived.append(link.received.data(), seen.only().value);
        REQUIRE(loop.stats().started < 100'000);
    }
    CHECK(arrived == sent);
    CHECK(loop.stats().cancelled > 0);
}

TEST_CASE_METHOD(loop_fixture, "an accept that is cancelled too late still gives its socket")
{
    tcp::acceptor listener = listen_on_loopback(io);
    const recorder<tcp::socket> in_time;
    loop.cancel(listener.async_accept(loop.by_index(in_time)));
    run();
    CHECK(in_time.only().error == errc::cancelled);

    tcp::socket client{io};
    client.connect(listener.local_endpoint());
    listener.wait(tcp::acceptor::wait_read);
    const recorder<tcp::socket> too_late;
    loop.cancel(listener.async_accept(loop.by_index(too_late)));
    run();
    REQUIRE_FALSE(too_late.only().error);
    CHECK(too_late.only().value->remote_endpoint() == client.local_endpoint());
}

TEST_CASE_METHOD(loop_fixture, "of two timers that fall due and cancel each other, one fires")
{
    std::array timers{asio::steady_timer{io, -1s}, asio::steady_timer{io, -1s}};
    std::array<token, 2> tokens;
    std::vector<std::error_code> outcomes;
    for (std::size_t own = 0; own < 2; ++own) {
        tokens[own] = timers[own].async_wait(loop.by_index([&, own](event<void> done) {
            outcomes.push_back(done.error);
            loop.cancel(tokens[1 - own]);
        }));
    }
    run();
    CHECK(outcomes == std::vector<std::error_code>{{}, errc::cancelled});
}

TEST_CASE_METHOD(loop_fixture, "post and dispatch take tags, and never run the handler inline")
{
    const recorder<void> seen;
    asio::post(io, [&] {
        asio::dispatch(io, loop.by_index(seen));
        asio::post(io, loop.by_index(seen));
        CHECK(seen.size() == 0);
    });
    run();
    REQUIRE(seen.size() == 2);
    CHECK_FALSE(seen.events()[0].error);
    CHECK_FALSE(seen.events()[1].error);
}

TEST_CASE_METHOD(loop_fixture, "a tagged coroutine gives its result, its exception or a timeout")
{
    asio::steady_timer soon{io, 0s};
    asio::steady_timer distant{io, 1h};
    const recorder<int> returned;
    const recorder<int> thrown;
    const recorder<int> late;
    asio::co_spawn(io, answer_after(soon, 7), loop.by_index(returned));
    asio::co_spawn(io, answer_after(soon, -1), loop.by_index(thrown));
    asio::co_spawn(io, answer_after(distant, 7), loop.by_index(late, {.timeout = 5ms}));
    run();
    CHECK(returned.only().value == 7);
    CHECK(thrown.only().error == errc::failed);
    CHECK(thrown.only().error.message() == "negative");
    CHECK(late.only().error == errc::timed_out);
}

TEST_CASE_METHOD(loop_fixture, "a tagged coroutine that is cancelled before it first runs ends")
{
    asio::steady_timer distant{io, 1h};
    const recorder<int> seen;
    loop.cancel(asio::co_spawn(io, answer_after(distant, 7), loop.by_index(seen)));
    run();
    CHECK(seen.only().error == errc::cancelled);
}

TEST_CASE("a tagged signal wait gives the signal, or a timeout")
{
    // Asio opens its signal pipe with the first set, and keeps it for as long as the io_context.
    asio::io_context io;
    const proactor loop{io};
    asio::signal_set signals{io, SIGUSR1};
    const recorder<int> late;
    signals.async_wait(loop.by_index(late, {.timeout = 1ms}));
    io.run_for(loop_fixture::patience);
    CHECK(late.only().error == errc::timed_out);

    const recorder<int> raised;
    signals.async_wait(loop.by_index(raised));
    REQUIRE(std::raise(SIGUSR1) == 0);
    io.restart();
    io.run_for(loop_fixture::patience);
    CHECK(raised.only().value == SIGUSR1);
}

TEST_CASE_METHOD(loop_fixture, "shutdown ends Asio's operations, and a refused one never starts")
{
    connected_pair link{io};
    asio::steady_timer timer{io, 1h};
    const recorder<std::size_t> seen;
    const recorder<void> waited;
    link.near.async_read_some(link.space(), loop.by_index(seen));
    timer.async_wait(loop.by_index(waited));
    loop.shutdown();
    link.far.async_write_some(link.space(), loop.by_index(seen));
    run();
    REQUIRE(seen.size() == 2);
    CHECK(seen.events()[0].error == errc::shut_down);
    CHECK(seen.events()[1].error == errc::shut_down);
    CHECK(waited.only().error == errc::shut_down);
    CHECK(link.near.available() == 0);
}

TEST_CASE_METHOD(loop_fixture, "a socket is safe if closed, owned by its handler or before a group")
{
    const recorder<std::size_t> seen;
    SECTION("closed")
    {
        connected_pair link{io};
        const token reading = link.near.async_read_some(link.space(), loop.by_index(seen));
        link.near.close();
        loop.cancel(reading);
        run();
        CHECK(seen.only().error == errc::cancelled);
    }
    SECTION("owned by its handler")
    {
        auto link = std::make_shared<connected_pair>(io);
        const std::weak_ptr<connected_pair> watched = link;
        link->near.async_read_some(
            link->space(),
            loop.by_index([link, seen](event<std::size_t> done) { seen(done); }, {.timeout = 1ms}));
        link.reset();
        run();
        CHECK(seen.only().error == errc::timed_out);
        CHECK(watched.expired());
    }
    SECTION("declared before a group")
    {
        struct connection : connected_pair {
            connection(asio::io_context& context, const initiator& on)
                : connected_pair{context}, reads{on}
            {
            }
            group reads;
        };
        auto link = std::make_unique<connection>(io, loop);
        link->near.async_read_some(link->space(),
                                   loop.by_index(seen, {.timeout = 0s, .group = link->reads}));
        link.reset();
        run();
        CHECK(seen.size() == 0);
    }
}

} // namespace act::test
