#include "manual_loop.hpp"

#include <numeric>
#include <stdexcept>
#include <thread>

namespace act::test {
namespace {

std::vector<int> items_of(const recorder<int>& seen)
{
    std::vector<int> items;
    for (const event<int>& each : seen.events()) {
        if (each.more) {
            items.push_back(each.value);
        }
    }
    return items;
}

void emit_up_to(ticket<int>& work, int last)
{
    for (int item = 1; item <= last; ++item) {
        REQUIRE(work.emit(item) == emitted::accepted);
    }
}

} // namespace

TEST_CASE_METHOD(manual_loop, "items arrive in order before the final event, despite an exception")
{
    call stream{loop, GENERATE(by::index, by::pointer)};
    stream.then = [&] {
        if (stream.size() == 2) {
            throw std::runtime_error{"second"};
        }
    };
    CHECK_THROWS_WITH(act_from(GENERATE(false, true),
                               [&] {
                                   emit_up_to(stream.work, 3);
                                   stream.complete(9);
                                   CHECK(stream.size() == 0);
                               }),
                      "second");
    run();
    CHECK(items_of(stream) == std::vector{1, 2, 3});
    REQUIRE(stream.size() == 4);
    CHECK(stream.events().back().value == 9);
    CHECK(stream.work.emit(4) == emitted::ended);
}

TEST_CASE_METHOD(manual_loop, "a paused stream fills up, and its service hears when there is room")
{
    call stream{loop, GENERATE(by::index, by::pointer)};
    int room = 0;
    stream.work.set_capacity(2);
    stream.work.on_room([&] { ++room; });
    loop.pause(stream.token);
    emit_up_to(stream.work, 2);
    run();
    CHECK(stream.work.emit(3) == emitted::full);
    run();
    CHECK(stream.size() == 0);
    CHECK(room == 0);

    loop.resume(stream.token);
    run();
    CHECK(room == 1);
    CHECK(stream.work.emit(3) == emitted::accepted);
    stream.complete(0);
    run();
    CHECK(items_of(stream) == std::vector{1, 2, 3});
    CHECK(room == 1);
}

TEST_CASE_METHOD(manual_loop, "a cancel drops queued items, unless the ticket is held")
{
    const bool held = GENERATE(false, true);
    call stream{loop, by::index};
    if (held) {
        stream.work.hold();
    }
    stream.obey();
    stream.then = [&] {
        loop.pause(stream.token);
        stream.cancel();
    };
    emit_up_to(stream.work, 3);
    run();
    CHECK(items_of(stream) == (held ? std::vector{1, 2, 3} : std::vector{1}));
    CHECK(stream.events().back().error == errc::cancelled);
}

TEST_CASE_METHOD(manual_loop, "a handler that runs once takes one item only if nothing is lost")
{
    struct one_shot : recorder<int> {
        using runs_once [[maybe_unused]] = void;
    };
    const one_shot seen;
    ticket<int> work = loop.start<int>(seen);
    const bool revocable = GENERATE(false, true);
    if (revocable) {
        work.make_revocable();
    }
    emit_up_to(work, 2);
    if (GENERATE(false, true)) {
        std::exchange(work, {}).complete(9);
    }
    run();
    CHECK(work.emit(3) == emitted::ended);
    CHECK(seen.only().value == (revocable ? 1 : 0));
    CHECK(seen.only().error == (revocable ? act::error{} : errc::unsupported));
    CHECK_FALSE(seen.only().more);
}

TEST_CASE_METHOD(manual_loop, "items from another thread arrive once each, even across a cancel")
{
    constexpr int count = 2000;
    const bool cancels = GENERATE(false, true);
    call stream{loop, GENERATE(by::index, by::pointer)};
    stream.work.hold();
    stream.work.set_capacity(256);
    stream.then = [&] {
        if (cancels && stream.size() == 500) {
            stream.cancel();
        }
    };
    int sent = 0;
    std::jthread service{[&sent, work = std::move(stream.work)]() mutable {
        for (emitted answer{}; sent < count && answer != emitted::ended;) {
            answer = work.emit(sent);
            answer == emitted::accepted ? static_cast<void>(++sent) : std::this_thread::yield();
        }
        work = {};
    }};
    const auto give_up = clock::now() + 30s;
    while (loop.stats().pending != 0 && clock::now() < give_up) {
        run();
        std::this_thread::yield();
    }
    stream.cancel();
    service.join();
    std::vector<int> expected(static_cast<std::size_t>(sent));
    std::iota(expected.begin(), expected.end(), 0);
    CHECK(items_of(stream) == expected);
    CHECK((sent < count) == cancels);
}

} // namespace act::test
