// A tag adds no rule to Asio's own: an I/O object may be moved or destroyed at any moment.

#include "sockets.hpp"

#include <asio/bind_executor.hpp>
#include <asio/co_spawn.hpp>
#include <asio/experimental/awaitable_operators.hpp>
#include <asio/experimental/channel.hpp>
#include <asio/experimental/concurrent_channel.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/read.hpp>
#include <asio/read_until.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>
#include <asio/system_timer.hpp>
#include <asio/use_awaitable.hpp>

#include <csignal>

namespace act::test::io_objects {
namespace {

/// An I/O object on the heap, with an operation that never ends by itself.
struct waiting_object {
    virtual ~waiting_object() = default;
    virtual token start(const options& chosen) = 0;
    /// To another address, if Asio allows that while it waits.
    virtual void relocate() = 0;
};

class object_fixture : public loop_fixture {
public:
    template <bool Movable = true, class Object, class Start>
    std::unique_ptr<waiting_object> waiting(std::unique_ptr<Object> object, Start start)
    {
        struct made : waiting_object {
            made(object_fixture& in, std::unique_ptr<Object> on, Start by)
                : test{in}, object{std::move(on)}, begin{by}
            {
            }

            token start(const options& chosen) override
            {
                const auto note = [&test = test](auto done) { test.endings.push_back(done.error); };
                return begin(*object, test.loop.by_index(note, chosen));
            }

            void relocate() override
            {
                if constexpr (Movable) {
                    object = std::make_unique<Object>(std::move(*object));
                }
            }

            object_fixture& test;
            std::unique_ptr<Object> object;
            Start begin;
        };
        return std::make_unique<made>(*this, std::move(object), start);
    }

    std::unique_ptr<waiting_object> make(std::string_view kind)
    {
        const auto wait = [](auto& on, auto tag) { return on.async_wait(std::move(tag)); };
        const auto receive = [](auto& on, auto tag) { return on.async_receive(std::move(tag)); };
        const auto read_some = [this](auto& on, auto tag) {
            return on.async_read_some(link.space(), std::move(tag));
        };
        const auto socket = [this] { return std::make_unique<tcp::socket>(std::move(link.near)); };
        const auto timer = [this] { return std::make_unique<asio::steady_timer>(io, 1h); };
        using signature = void(asio_error_code, int);

        if (kind == "socket") {
            return waiting(socket(), read_some);
        }
        if (kind == "acceptor") {
            return waiting(std::make_unique<tcp::acceptor>(listen_on_loopback(io)),
                           [](auto& on, auto tag) { return on.async_accept(std::move(tag)); });
        }
        if (kind == "descriptor") {
            return waiting(
                std::make_unique<asio::posix::stream_descriptor>(io, link.near.release()),
                read_some);
        }
        if (kind == "steady timer") {
            return waiting(timer(), wait);
        }
        if (kind == "system timer") {
            return waiting(std::make_unique<asio::system_timer>(io, 1h), wait);
        }
        if (kind == "signal set") {
            return waiting<false>(std::make_unique<asio::signal_set>(signal_context, SIGUSR2),
                                  wait);
        }
        if (kind == "channel") {
            return waiting<false>(std::make_unique<asio::experimental::channel<signature>>(io),
                                  receive);
        }
        if (kind == "concurrent channel") {
            return waiting<false>(
                std::make_unique<asio::experimental::concurrent_channel<signature>>(io), receive);
        }
        if (kind == "composed read") {
            return waiting(socket(), [this](auto& on, auto tag) {
                return asio::async_read(on, link.space(), std::move(tag));
            });
        }
        if (kind == "race") {
            return waiting(socket(),
                           [this](auto& on, auto tag) { return spawn(race(on), std::move(tag)); });
        }
        if (kind == "nested coroutine") {
            return waiting(timer(), [this](auto& on, auto tag) {
                return spawn(
                    asio::co_spawn(io, on.async_wait(asio::use_awaitable), asio::use_awaitable),
                    std::move(tag));
            });
        }
        REQUIRE(kind == "coroutine");
        return waiting(timer(), [this](auto& on, auto tag) {
            return spawn(on.async_wait(asio::use_awaitable), std::move(tag));
        });
    }

    token spawn(asio::awaitable<void> body, auto tag)
    {
        const token spawned = asio::co_spawn(io, std::move(body), std::move(tag));
        io.poll();
        return spawned;
    }

    asio::awaitable<void> race(tcp::socket& on)
    {
        using namespace asio::experimental::awaitable_operators;
        asio::steady_timer first{io, 1h};
        asio::steady_timer second{io, 1h};
        co_await (on.async_read_some(link.space(), asio::use_awaitable) ||
                  first.async_wait(asio::use_awaitable) || second.async_wait(asio::use_awaitable));
    }

    void finish()
    {
        run_until([&] {
            signal_context.restart();
            signal_context.poll();
            return loop.stats().pending == 0;
        });
    }

    /// Asio keeps its signal pipe for as long as the context.
    asio::io_context signal_context;
    connected_pair link{io};
    std::vector<act::error> endings;
};

TEST_CASE_METHOD(object_fixture, "an I/O object can be moved or destroyed before a cancel")
{
    const std::string kind = GENERATE("socket", "acceptor", "descriptor", "steady timer",
                                      "system timer", "signal set", "channel", "concurrent channel",
                                      "composed read", "coroutine", "race", "nested coroutine");
    const errc how = GENERATE(errc::cancelled, errc::timed_out, errc::shut_down);
    const bool destroyed = GENERATE(false, true);
    CAPTURE(kind, how, destroyed);

    std::unique_ptr<waiting_object> object = make(kind);
    const token started = object->start({.timeout = how == errc::timed_out ? 20ms : timeout{1h}});
    destroyed ? object.reset() : object->relocate();
    if (how == errc::cancelled) {
        loop.cancel(started);
    } else if (how == errc::shut_down) {
        loop.shutdown();
    }
    finish();

    REQUIRE(endings.size() == 1);
    const bool asio_ended_it =
        endings[0] == errc::cancelled || endings[0] == asio::experimental::error::channel_cancelled;
    const bool is_channel = kind.ends_with("channel");
    CHECK((endings[0] == how || ((destroyed || is_channel) && asio_ended_it)));
}

TEST_CASE_METHOD(loop_fixture, "a cancel leaves alone the socket that took a dead one's number")
{
    auto old_link = std::make_unique<connected_pair>(io);
    const recorder<std::size_t> first;
    const recorder<std::size_t> second;
    const token reading = old_link->near.async_read_some(old_link->space(), loop.by_index(first));
    const int number = old_link->near.native_handle();
    old_link.reset();
    connected_pair link{io};
    REQUIRE(link.near.native_handle() == number);
    link.near.async_read_some(link.space(), loop.by_index(second));

    loop.cancel(reading);
    link.far.send(asio::buffer("abc", 3));
    run();
    CHECK(first.only().error == errc::cancelled);
    CHECK(second.only().value == 3);
}

TEST_CASE_METHOD(loop_fixture, "every timeout fires after a vector of timers has grown")
{
    std::vector<asio::steady_timer> timers;
    const recorder<void> seen;
    while (timers.size() < 100) {
        timers.emplace_back(io, 1h).async_wait(loop.by_index(seen, {.timeout = 1ms}));
    }
    run();
    CHECK(loop.stats().timed_out == 100);
}

struct line_reader : connected_pair {
    line_reader(asio::io_context& context, const initiator& on)
        : connected_pair{context}, operations{std::in_place, on}
    {
    }

    std::string input;
    std::optional<group> operations;
};

TEST_CASE_METHOD(loop_fixture, "no step of a composed operation runs once its group is gone")
{
    auto reader = std::make_unique<line_reader>(io, loop);
    const bool step_is_queued = GENERATE(false, true);
    if (step_is_queued) {
        reader->far.send(asio::buffer("no end of line", 14));
        reader->near.wait(tcp::socket::wait_read);
    }
    const recorder<std::size_t> seen;
    const options owned{.group = *reader->operations};
    const auto read_line = [&](auto token) {
        asio::async_read_until(reader->near, asio::dynamic_buffer(reader->input), '\n', token);
    };
    if (GENERATE(false, true)) {
        read_line(loop.by_index(seen, owned));
    } else {
        const auto callback = [seen](std::error_code, std::size_t) { seen({}); };
        read_line(asio::bind_executor(loop.get_executor(), loop.with(owned, callback)));
    }
    if (GENERATE(false, true)) { // As if the group were declared first.
        const tcp::socket dies_first = std::move(reader->near);
    }
    reader.reset();
    run();
    CHECK(seen.size() == 0);
}

TEST_CASE_METHOD(loop_fixture, "no line of a spawned coroutine runs once its group is gone")
{
    std::optional<group> owner{std::in_place, loop};
    const auto frame = std::make_shared<int>(0);
    const timeout delay = GENERATE(as<timeout>{}, 0s, 1h);
    const auto body = [&, delay](std::shared_ptr<int> lines) -> asio::awaitable<void> {
        asio::steady_timer timer{co_await asio::this_coro::executor, delay.duration()};
        ++*lines;
        try {
            co_await timer.async_wait(asio::use_awaitable);
        } catch (const asio_system_error&) {
            ++*lines;
        }
        ++*lines;
    };
    const recorder<void> seen;
    asio::co_spawn(io, body(frame), loop.by_index(seen, {.group = *owner}));
    run_until([&] { return *frame == 1; });
    owner.reset();
    run();
    CHECK(*frame == 1);
    CHECK(frame.use_count() == 1);
    CHECK(seen.size() == 0);
}

TEST_CASE_METHOD(loop_fixture, "a handler that owns its socket is freed after its proactor")
{
    auto link = std::make_shared<connected_pair>(io);
    const std::weak_ptr<connected_pair> watched = link;
    {
        const proactor doomed{io};
        link->near.async_read_some(link->space(), doomed.by_index([link](event<std::size_t>) {
            FAIL("called after its proactor was destroyed");
        }));
    }
    link.reset();
    run();
    CHECK(watched.expired());
}

asio::awaitable<tcp::resolver::results_type> read_or_wait(connected_pair& link,
                                                          asio::steady_timer& timer)
{
    using namespace asio::experimental::awaitable_operators;
    co_await (link.near.async_read_some(link.space(), asio::use_awaitable) ||
              timer.async_wait(asio::use_awaitable));
    co_return tcp::resolver::results_type{};
}

TEST_CASE_METHOD(loop_fixture,
                 "a coroutine that races two waits times out, or outlives its proactor")
{
    auto link = std::make_unique<connected_pair>(io);
    auto timer = std::make_unique<asio::steady_timer>(io, 1h);
    const recorder<tcp::resolver::results_type> seen;
    asio::co_spawn(io, read_or_wait(*link, *timer), loop.by_index(seen, {.timeout = 5ms}));
    run();
    CHECK(seen.only().error == errc::timed_out);
    CHECK(loop.stats().stale == 0); // It was waited for, though its result is a resolver's.

    {
        const proactor doomed{io};
        asio::co_spawn(io, read_or_wait(*link, *timer), doomed.by_index(seen));
        io.restart();
        io.poll();
    }
    link.reset();
    timer.reset();
    run();
    CHECK(seen.size() == 1);
}

TEST_CASE_METHOD(loop_fixture, "an exception unwinds past a pointer record that is in flight")
{
    connected_pair link{io};
    std::vector<ticket<std::size_t>> kept;
    const recorder<std::size_t> seen;
    const bool is_read = GENERATE(false, true);
    const auto start_and_throw = [&] {
        operation<std::size_t> record{seen};
        if (is_read) {
            link.near.async_read_some(link.space(), loop.by_pointer(record));
        } else {
            kept.push_back(loop.start(record));
        }
        throw std::range_error{"the real cause"};
    };
    for (int again = 0; again < 3; ++again) {
        CHECK_THROWS_AS(start_and_throw(), std::range_error);
    }
    for (ticket<std::size_t>& late : kept) {
        CHECK(late.stopped());
        std::move(late).complete(1);
    }
    run();
    CHECK(seen.size() == 0);
}

TEST_CASE_METHOD(loop_fixture, "a name lookup's timeout does not wait for the lookup")
{
    asio::io_context stalled; // Its resolver's answers are never delivered.
    tcp::resolver resolver{stalled};
    const recorder<tcp::resolver::results_type> seen;
    resolver.async_resolve("127.0.0.1", "80", loop.by_index(seen, {.timeout = 1ms}));
    run();
    CHECK(seen.only().error == errc::timed_out);
}

} // namespace
} // namespace act::test::io_objects
