#include "manual_loop.hpp"

#include <act/core/detail/drain_gate.hpp>

namespace act::test {

TEST_CASE_METHOD(manual_loop, "a gate closes for good, and completes all its waiters when idle")
{
    detail::drain_gate gate;
    const recorder<void> drained;
    int cancels = 0;
    gate.notify_idle();
    CHECK_FALSE(gate.is_closed());

    gate.close(loop.start<void>(drained), [&] { ++cancels; });
    gate.close(loop.start<void>(drained), [&] { ++cancels; });
    run();
    CHECK(drained.size() == 0);

    gate.notify_idle();
    run();
    REQUIRE(drained.size() == 2);
    CHECK_FALSE(drained.events()[0].error);
    CHECK_FALSE(drained.events()[1].error);
    CHECK(cancels == 0);
    CHECK(gate.is_closed());
}

TEST_CASE_METHOD(manual_loop,
                 "a drain that times out cancels the rest, and another goes on waiting")
{
    detail::drain_gate gate;
    const recorder<void> hasty;
    const recorder<void> patient;
    int cancels = 0;
    gate.close(loop.start<void>(hasty, {.timeout = 1s}), [&] { ++cancels; });
    gate.close(loop.start<void>(patient), [&] { ++cancels; });

    pass(2s);
    CHECK(hasty.only().error == errc::timed_out);
    CHECK(patient.size() == 0);
    CHECK(cancels == 1);

    gate.notify_idle();
    run();
    CHECK(hasty.size() == 1);
    CHECK_FALSE(patient.only().error);
}

TEST_CASE_METHOD(manual_loop, "destroying a gate abandons its waiters, and calls no hook")
{
    const recorder<void> drained;
    int cancels = 0;
    token waiting;
    {
        detail::drain_gate gate;
        ticket<void> waiter = loop.start<void>(drained);
        waiting = waiter.token();
        gate.close(std::move(waiter), [&] { ++cancels; });
    }
    CHECK_FALSE(loop.cancel(waiting));
    run();
    CHECK(drained.only().error == errc::abandoned);
    CHECK(cancels == 0);
}

} // namespace act::test
