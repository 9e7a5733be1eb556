#include "../core/manual_loop.hpp"

#include <act/channel/detail/call_table.hpp>

#include <vector>

namespace act::test {

TEST_CASE_METHOD(manual_loop, "a large call table gives memory back once empty, but not each time")
{
    detail::call_table calls{loop, id_policy{}, 1'000'000};
    std::uint64_t last_id = 0;
    const auto burst = [&](int count) {
        std::vector<std::uint64_t> ids;
        for (int made = 0; made < count; ++made) {
            auto& added = calls.add(detail::call_table::use::awaited, 0);
            added.caller = loop.start<int>([](const event<int>& /*done*/) {});
            ids.push_back(added.id);
        }
        CHECK(ids.front() > std::exchange(last_id, ids.back()));
        for (const std::uint64_t id : ids) {
            auto& answered = *calls.find(id);
            ticket<int>::restore(std::move(answered.caller)).complete(1);
            calls.remove(answered);
        }
        run();
        CHECK_FALSE(loop.next_deadline());
    };
    const auto is_small = [&] {
        return calls.capacity() == 4 && loop.state()->slots().capacity() == 1016;
    };
    burst(70'000);
    CHECK(is_small());
    burst(70'000);
    CHECK(calls.capacity() > 70'000);
    pass(10s);
    burst(1);
    CHECK(is_small());
}

} // namespace act::test
