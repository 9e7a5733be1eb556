#include "sim_fixture.hpp"
#include "support/deferred.hpp"

#include <algorithm>
#include <vector>

namespace act::test {

TEST_CASE("a faulty service reorders, repeats, loses and drops, and each operation ends once")
{
    sim_fixture test;
    sim::faulty_service service{test.world, test.loop, {.repeat = 0.3, .lose = 0.2, .drop = 0.2}};
    constexpr int count = 200;
    std::vector<int> order;
    for (int number = 0; number < count; ++number) {
        const auto on_end = [&, number](event<int> done) {
            CHECK((done.error || done.value == number));
            order.push_back(number);
        };
        service.async_echo(number, test.loop.by_index(on_end, {.timeout = 1h}));
    }
    test.world.run();

    CHECK_FALSE(std::ranges::is_sorted(order));
    std::ranges::sort(order);
    CHECK(order.size() == count);
    CHECK(std::ranges::adjacent_find(order) == order.end());

    const sim::service_statistics& faults = service.stats();
    CHECK(faults.served == count);
    CHECK(std::min({faults.repeated, faults.lost, faults.dropped}) > 10);
    CHECK(test.loop.stats().stale == faults.repeated);
    CHECK(test.loop.stats().timed_out == faults.lost);
    CHECK(test.loop.stats().abandoned == faults.dropped);
}

TEST_CASE("a pointer operation whose completion is lost can still be cancelled")
{
    sim_fixture test;
    sim::faulty_service service{test.world, test.loop, {.lose = 1}};
    recorder<void> seen;
    operation<void> record{seen};
    service.complete(test.loop.start(record));
    test.world.run();
    CHECK(record.in_flight());

    record.cancel();
    test.world.run();
    CHECK(seen.only().error == errc::cancelled);
}

TEST_CASE("a faulty service drops the cancel hook of a ticket's last holder")
{
    sim_fixture test;
    sim::faulty_service service{test.world, test.loop};
    const recorder<void> seen;
    bool was_called = false;
    ticket<void> work = test.loop.start<void>(seen);
    const token started = work.token();
    work.on_cancel([&] { was_called = true; });
    service.complete(std::move(work));
    test.loop.cancel(started);
    test.world.run();
    CHECK(seen.only().error == errc::cancelled);
    CHECK_FALSE(was_called);
}

TEST_CASE("a lazy operation of a faulty service that is gone is cancelled")
{
    sim_fixture test;
    auto echo =
        std::make_unique<sim::faulty_service>(test.world, test.loop)->async_echo(1, deferred);
    std::error_code end;
    std::move(echo)([&](std::error_code error, int /*value*/) { end = error; });
    test.world.run();
    CHECK(end == errc::cancelled);
}

TEST_CASE_METHOD(sim_fixture, "a faulty service has its loop's executor, and needs no token")
{
    sim::faulty_service service{world, loop};
    const auto echo = [&]() -> asio::awaitable<int> { co_return co_await service.async_echo(7); };
    CHECK(service.get_executor() == loop.get_executor());
    CHECK(world.run(echo()) == 7);
}

} // namespace act::test
