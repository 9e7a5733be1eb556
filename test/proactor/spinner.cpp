#include "proactor/spinner.hpp"

#include "support/catch.hpp"

namespace act::test {
namespace {

/// How many of 10,000 inputs, each `gap` after the `work` for the last, start or prolong a spin.
int spins_for(std::chrono::microseconds gap, std::chrono::microseconds work = {})
{
    detail::spinner policy;
    time_point now{std::chrono::hours{1}};
    int spins = 0;
    for (int input = 0; input < 10'000; ++input) {
        policy.on_input(now, std::chrono::microseconds{75});
        spins += policy.is_spinning() ? 1 : 0;
        policy.on_work_done(now += work);
        now += gap;
        static_cast<void>(policy.keep_spinning(now));
    }
    CHECK(!policy.keep_spinning(now + std::chrono::microseconds{75}));
    return spins;
}

TEST_CASE("the loop polls only where that finds input")
{
    CHECK(spins_for(std::chrono::microseconds{20}) == 9'999);
    CHECK(spins_for(std::chrono::microseconds{20}, std::chrono::microseconds{200}) == 9'999);
    CHECK(spins_for(std::chrono::microseconds{1000}) == 0);
    // Frequent enough to try, but each spin runs out first.
    CHECK(spins_for(std::chrono::microseconds{100}) < 25);
}

} // namespace
} // namespace act::test
