// What counts against `limits`, and whom they refuse.

#include "manual_loop.hpp"

#include <act/core/detail/exemption.hpp>
#include <act/core/parent_scope.hpp>

#include <stdexcept>

namespace act::test {

TEST_CASE("only the end of the headroom refuses the child of an operation that was admitted")
{
    const by kind = GENERATE(by::index, by::pointer);
    manual_loop small{{.max_pending = 1, .headroom = 2}};
    const call parent{small.loop, kind};
    const call child{small.loop, kind, {.parent = parent.token}};
    CHECK_FALSE(child.work.stopped());
    CHECK(call{small.loop, kind}.work.stop_reason() == errc::overloaded);

    const parent_scope below{small.loop, child.token};
    const call grandchild{small.loop, kind};
    CHECK_FALSE(grandchild.work.stopped());
    const call runaway{small.loop, kind, {.parent = grandchild.token}};
    CHECK(runaway.work.stop_reason() == errc::overloaded);
}

TEST_CASE("a shutdown refuses children and drains too")
{
    manual_loop small{{.max_pending = 1}};
    const call parent{small.loop, by::pointer};
    small.loop.shutdown();
    CHECK(small.loop.room() == 0);
    CHECK(call{small.loop, by::index, {.parent = parent.token}}.work.stop_reason() ==
          errc::shut_down);
    const detail::exemption draining{small.loop.state().get(), detail::admission::drain};
    CHECK(call{small.loop, by::index}.work.stop_reason() == errc::shut_down);
}

TEST_CASE("an exemption covers neither another loop nor the handlers of a turn inside it")
{
    manual_loop full{{.max_pending = 0}};
    manual_loop other{{.max_pending = 0}};
    const detail::exemption step{full.loop.state().get(), detail::admission::admitted_work};
    CHECK_FALSE(call{full.loop, by::index}.work.stopped());
    CHECK(call{other.loop, by::index}.work.stopped());
    full.act_from(true, [&] { CHECK(full.loop.start<int>(recorder<int>{}).stopped()); });
}

TEST_CASE("an operation that ended early counts until its ticket is back")
{
    manual_loop small{{.max_pending = 2}};
    ticket<int> late = small.loop.start<int>(recorder<int>{}, {.timeout = 1ms});
    small.pass(1s);
    CHECK(small.loop.stats().pending == 0);
    CHECK(small.loop.room() == 1);

    ticket<int> orphan;
    const auto unwind_past_record = [&] {
        operation<int> record{[](const event<int>& /*done*/) {}};
        orphan = small.loop.start(record);
        throw std::runtime_error{"unwinding"};
    };
    CHECK_THROWS(unwind_past_record());
    CHECK(small.loop.stats().pending == 0);
    CHECK(small.loop.room() == 0);
    CHECK(call{small.loop, by::index}.work.stop_reason() == errc::overloaded);

    late = {}; // Outside a turn.
    CHECK_FALSE(call{small.loop, by::index}.work.stopped());
    orphan = {};
    small.run();
    CHECK(small.loop.room() == 2);
}

TEST_CASE_METHOD(manual_loop, "a server's counts show in the statistics")
{
    loop.count_shed();
    loop.count_bytes(100);
    loop.count_bytes(-30);
    CHECK(loop.stats().shed == 1);
    CHECK(loop.stats().bytes_in_use == 70);
}

} // namespace act::test
