#include "topic/listener.hpp"

#include <thread>

namespace act::test {

TEST_CASE_METHOD(topic_fixture, "a buffer reaches all with no copy, and an empty pool pushes back")
{
    const auto frames = bus.open("frames", {.max_size = 100, .blocks = 1});
    const topic_listener<buffer> first{loop, bus, "frames", {.buffers = {100, 1}}};
    const topic_listener<buffer> second{loop, bus, "frames"};
    loaned_buffer loaned;
    CHECK(frames.try_loan(101, loaned) == errc::too_large);
    CHECK(frames.try_publish(buffer::copy_of(std::vector<std::byte>(101))) == errc::too_large);
    REQUIRE(!frames.try_loan(100, loaned));
    loaned.shrink(7);
    const std::byte* const address = loaned.bytes().data();
    REQUIRE(!frames.publish(std::exchange(loaned, {})));
    run_until([&] { return first.seen.size() + second.seen.size() == 2; });
    for (const auto* each : {&first, &second}) {
        CHECK(each->seen.only().value.data.bytes().data() == address);
        CHECK(each->seen.only().value.data.size() == 7);
    }

    first.seen.events().clear();
    loaned_buffer next;
    CHECK(frames.try_loan(1, next) == errc::overloaded);
    CHECK(frames.loan(1, next, std::chrono::milliseconds{1}) == errc::timed_out);
    const recorder<loaned_buffer> waiting;
    loop.cancel(frames.async_loan(loop, 1, loop.by_index(waiting)));
    frames.async_loan(loop, 2, loop.by_index(waiting));
    frames.async_loan(loop, 3, loop.by_index(waiting));
    second.seen.events().clear();
    frames.close();
    run();
    REQUIRE(waiting.size() == 3);
    CHECK(waiting.events()[0].error == errc::cancelled);
    CHECK(waiting.events()[1].value.size() == 2);
    CHECK(waiting.events()[2].error == errc::shut_down);
}

TEST_CASE("a loan and a buffer outlive their topic and bus")
{
    loaned_buffer kept;
    loaned_buffer other;
    {
        const auto frames = bus{}.open("frames", {.max_size = 4, .blocks = 3});
        REQUIRE(!frames.loan(4, kept));
        REQUIRE(!frames.loan(4, other));
    }
    kept.bytes()[3] = std::byte{7};
    const buffer sealed = std::move(kept);
    other = {};
    CHECK(sealed.bytes()[3] == std::byte{7});
}

TEST_CASE_METHOD(topic_fixture, "blocks go round between threads, and dropped ones come back")
{
    const auto frames = bus.open("frames", {.max_size = 1, .blocks = 4});
    const topic_listener<buffer> stalled{loop, bus, "frames", {2, overflow::overwrite_oldest}};
    loop.pause(stalled.token);
    constexpr int count = 3000;
    int in_order = 0;
    subscriber<buffer>{loop, bus, "frames"}.async_subscribe(
        loop.by_index([&](event<message<buffer>> got) {
            if (!got.more) {
                loop.cancel(stalled.token);
            } else if (got.value.data.bytes()[0] == static_cast<std::byte>(in_order)) {
                ++in_order;
            }
        }));
    const std::jthread publishing{[&] {
        loaned_buffer loaned;
        for (int number = 0; number < count && !frames.loan(1, loaned, patience); ++number) {
            loaned.bytes()[0] = static_cast<std::byte>(number);
            static_cast<void>(frames.publish(std::exchange(loaned, {})));
        }
        frames.close();
    }};
    run();
    CHECK(in_order == count);
    CHECK(stalled.stats().overwritten == count - 2);
}

} // namespace act::test
