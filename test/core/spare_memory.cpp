#include "manual_loop.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <thread>
#include <vector>

namespace act::test {

TEST_CASE_METHOD(manual_loop, "a burst's memory is given back around the operations that remain")
{
    constexpr std::size_t burst = 20'000;
    std::size_t intact = 0;
    std::set<token> issued;
    const auto start = [&] {
        std::array<std::size_t, 16> pooled{};
        pooled.fill(issued.size());
        auto work = loop.start<std::size_t>([&intact, pooled](event<std::size_t> done) {
            intact += done.error || (done.value == pooled[0] && done.value == pooled[15]) ? 1U : 0U;
        });
        work.on_cancel([](std::error_code /*reason*/) {});
        issued.insert(work.token());
        return work;
    };
    for (std::size_t round = 0; round < 3; ++round) {
        const std::set<token> stale = issued;
        std::vector<ticket<std::size_t>> tickets;
        tickets.reserve(burst);
        for (std::size_t index = 0; index < burst; ++index) {
            tickets.push_back(start());
        }
        REQUIRE(issued.size() == (round + 1) * burst);
        REQUIRE(std::ranges::none_of(stale, [&](token old) { return loop.has_index_token(old); }));
        const auto answer = [&](std::size_t index) {
            std::move(tickets[index]).complete((round * burst) + index);
        };
        // One stays pending, and one has ended but its ticket is still out.
        constexpr std::size_t pending = 9'000;
        constexpr std::size_t cancelled = 15'000;
        loop.cancel(tickets[cancelled].token());
        for (std::size_t index = 0; index < burst; ++index) {
            if (index != pending && index != cancelled) {
                answer(index);
            }
        }
        run();
        REQUIRE(loop.state()->pool().capacity() > burst * 128);

        act_from(round != 1, [&] { loop.release_spare_memory(); });
        CHECK(loop.state()->slots().capacity() == 1016 + (std::size_t{2} * 256));
        CHECK(loop.state()->pool().capacity() <= std::size_t{4} * 32 * 1024);
        CHECK(std::ranges::count_if(issued, [&](token any) { return loop.has_index_token(any); }) ==
              2);

        std::thread{[&] {
            answer(pending);
            answer(cancelled);
        }}.join();
        run();
        CHECK(intact == issued.size());
    }
}

TEST_CASE("a freed slot issues no token twice, however unevenly its chunk was used")
{
    detail::slot_table table{0x9e37'79b9'7f4a'7c15, GENERATE(7U, 1000U)};
    std::set<token> issued;
    std::size_t uses = 0;
    const auto take = [&]() -> detail::record& {
        detail::record& slot = table.acquire();
        slot.phase = detail::phase::waiting;
        issued.insert(slot.token);
        ++uses;
        return slot;
    };
    for (int round = 0; round < 10; ++round) {
        std::vector<detail::record*> slots(3000);
        for (detail::record*& slot : slots) {
            slot = &take();
        }
        for (int again = 0; again < round; ++again) {
            table.release(take());
        }
        for (detail::record* const slot : slots) {
            table.release(*slot);
        }
        table.release_spare_memory();
    }
    CHECK(issued.size() == uses);
}

} // namespace act::test
