#include "inspected_loop.hpp"
#include "support/fixture.hpp"

namespace act::test {
namespace {

struct watched_loop : inspected_loop {
    void watch(timeout age)
    {
        inspected->watch(age, [this](const pending_list& overdue) {
            for (const pending_operation& each : overdue.operations) {
                reported += each.label + ' ';
            }
        });
    }

    std::string reported;
};

TEST_CASE_METHOD(watched_loop, "a watch names each overdue operation once, and never early")
{
    const auto before = begin({.label = "before"});
    watch(10s);
    pass(5s);
    const auto after = begin({.label = "after"});
    auto prompt = begin({.label = "prompt"});
    pass(5s - 1ms);
    CHECK(reported.empty());
    std::move(prompt).complete();
    pass(2ms);
    CHECK(reported == "before ");
    pass(5s);
    CHECK(reported == "before after ");
    CHECK_FALSE(loop.next_deadline()); // So a run in virtual time comes to an end.

    const auto last = begin({.label = "last"});
    pass(1h);
    CHECK(reported == "before after last ");

    const auto unwatched = begin({.label = "unwatched"});
    watch(timeout::never());
    pass(1h);
    CHECK(reported == "before after last ");
}

TEST_CASE_METHOD(watched_loop, "a report may destroy the inspector, or throw")
{
    const auto stuck = begin();
    inspected->watch(0s,
                     [](const pending_list& /*overdue*/) { throw std::runtime_error{"stuck"}; });
    CHECK_THROWS_WITH(pass(1s), "stuck");
    inspected->watch(1s, [this, text = std::string(100, 'x')](const pending_list& /*overdue*/) {
        inspected.reset();
        reported = text;
    });
    pass(1s);
    CHECK(reported.size() == 100);
}

TEST_CASE_METHOD(loop_fixture, "a watch does not keep io.run() going")
{
    const recorder<void> fired;
    const auto start = [&] { return loop.start<void>(fired, {.timeout = 1ms}).release(); };
    const bool starts_first = GENERATE(false, true);
    if (starts_first) {
        start();
    }
    inspector inspected{loop};
    inspected.watch(1h, [](const pending_list& /*overdue*/) { FAIL("nothing is overdue"); });
    if (!starts_first) {
        start();
    }
    run();
    CHECK(fired.size() == 1);
}

} // namespace
} // namespace act::test
