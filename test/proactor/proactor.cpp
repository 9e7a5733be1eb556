// The proactor inside an io_context: liveness, fairness, exceptions, groups and destruction.

#include "sockets.hpp"
#include "support/child_process.hpp"

#include <asio/post.hpp>
#include <asio/steady_timer.hpp>

#include <algorithm>
#include <csignal>
#include <functional>
#include <stdexcept>

namespace act::test {

TEST_CASE_METHOD(loop_fixture, "a pending operation keeps run going, and takes no turns meanwhile")
{
    const recorder<int> seen;
    static_cast<void>(loop.by_index(seen));
    CHECK(io.run() == 0);

    ticket<int> work = loop.initiate<int>(loop.by_index(seen, {GENERATE(timeout{}, timeout{1h})}));
    io.restart();
    io.poll();
    CHECK(io.run_for(10ms) == 0);
    CHECK_FALSE(io.stopped());
    std::move(work).complete(1);
    run();
    CHECK(seen.only().value == 1);
}

TEST_CASE_METHOD(loop_fixture, "an earlier deadline overtakes a later one, and alarms end with run")
{
    const time_point start = clock::now();
    std::optional<alarm> distant{std::in_place, loop, [] { FAIL_CHECK("an hour has not passed"); }};
    distant->after(1h);
    io.poll();
    const recorder<int> seen;
    const ticket<int> work = loop.initiate<int>(loop.by_index(seen, {.timeout = 5ms}));
    run_until([&] { return seen.size() == 1; });
    CHECK(clock::now() - start >= 5ms);
    distant.reset();
    run();
}

TEST_CASE_METHOD(loop_fixture, "a handler's exception leaves through run, and the rest run once")
{
    const bool through_asio = GENERATE(false, true);
    std::vector<int> ran;
    for (int number = 1; number <= 10; ++number) {
        auto tagged = loop.by_index([&ran, number](event<void> /*done*/) {
            ran.push_back(number);
            if (number == 3) {
                throw std::runtime_error{"third"};
            }
        });
        through_asio ? static_cast<void>(asio::post(io, tagged))
                     : loop.initiate<void>(tagged).complete();
    }
    CHECK_THROWS_WITH(io.run(), "third");
    CHECK(ran.size() == 3);
    run();
    CHECK(ran == std::vector{1, 2, 3, 4, 5, 6, 7, 8, 9, 10});
}

TEST_CASE_METHOD(loop_fixture, "handlers that never rest starve neither timers, sockets nor stop")
{
    connected_pair flooded{io};
    connected_pair quiet{io};
    group busy{loop};
    std::array<int, 3> rounds{};
    std::function<void(event<void>)> restart = [&](event<void> /*done*/) {
        ++rounds[0];
        loop.start<void>(restart, {.group = busy}).complete();
    };
    std::function<void(event<void>)> rearm = [&](event<void> /*done*/) {
        ++rounds[1];
        static_cast<void>(loop.start<void>(rearm, {.timeout = 0s, .group = busy}).release());
    };
    std::function<void(event<std::size_t>)> drain = [&](event<std::size_t> /*done*/) {
        ++rounds[2];
        flooded.far.send(flooded.space());
        flooded.near.async_read_some(flooded.space(), loop.by_index(drain, {.group = busy}));
    };
    restart({});
    rearm({});
    drain({});

    const recorder<void> timed;
    const ticket<void> work = loop.start<void>(timed, {.timeout = 2ms});
    run_until([&] { return timed.size() == 1 && std::ranges::min(rounds) > 10; });

    bool heard = false;
    asio::steady_timer timer{io, 2ms};
    timer.async_wait([&](std::error_code /*error*/) { quiet.far.send(quiet.space()); });
    quiet.near.async_wait(tcp::socket::wait_read, [&](std::error_code error) {
        heard = !error;
        io.stop();
    });
    run();
    CHECK(heard);
}

TEST_CASE_METHOD(loop_fixture, "closing a group delivers its members' events, then completes")
{
    group owner{loop};
    const recorder<int> members;
    ticket<int> held = loop.start<int>(members, {.group = owner});
    held.hold();
    const ticket<int> plain = loop.start<int>(members, {.group = &owner});
    std::optional<std::size_t> seen_at_close;
    owner.async_close([&](std::error_code error) {
        CHECK_FALSE(error);
        seen_at_close = members.size();
    });
    loop.async<int>(loop.by_index(members, {.group = owner}), [](ticket<int> /*work*/) {
        FAIL_CHECK("a refused start reached its service");
    });
    io.poll();
    CHECK(owner.size() == 1);
    CHECK_FALSE(seen_at_close);

    held = {};
    run();
    CHECK(seen_at_close == 3U);
    for (const event<int>& each : members.events()) {
        CHECK(each.error == errc::cancelled);
    }
}

TEST_CASE("a proactor that is destroyed, even by its own handler, calls no other")
{
    const std::size_t descriptors = open_descriptors();
    const auto captured = std::make_shared<int>();
    {
        asio::io_context io;
        auto loop = std::make_unique<proactor>(io);
        const initiator handle = *loop;
        connected_pair link{io};
        const auto count = [captured](auto /*done*/) { ++*captured; };
        const ticket<int> waiting = loop->start<int>(count, {.timeout = 1h});
        link.near.async_read_some(link.space(), loop->by_index(count));
        io.poll();

        const auto destroy = [&](event<void> /*done*/) { loop.reset(); };
        switch (GENERATE(0, 1, 2)) {
        case 0:
            destroy({});
            break;
        case 1:
            loop->start<void>(destroy).complete();
            break;
        default:
            asio::post(io, loop->by_index(destroy));
        }
        io.poll();
        CHECK(handle.is_shut_down());
        CHECK_FALSE(asio::post(io, handle.by_index(count)));
        if (GENERATE(false, true)) {
            link.near.close();
            io.run_for(loop_fixture::patience);
            CHECK(io.stopped());
        }
    }
    CHECK(*captured == 0);
    CHECK(captured.use_count() == 1);
    CHECK(open_descriptors() == descriptors);
}

TEST_CASE("a tag of one proactor on a service of another stops the program")
{
    const process_result ended = run_forked([] {
        asio::io_context io;
        const proactor first{io};
        const proactor second{io};
        static_cast<void>(second.initiate<int>(first.by_index(recorder<int>{})));
    });
    CHECK(ended.signal == SIGABRT);
    CHECK_THAT(ended.err, contains("service of another"));
}

} // namespace act::test
