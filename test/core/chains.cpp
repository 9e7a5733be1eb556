#include "manual_loop.hpp"

namespace act::test {

TEST_CASE_METHOD(manual_loop, "children stop with a parent that is cancelled, late or abandoned")
{
    const errc cause = GENERATE(errc::cancelled, errc::timed_out, errc::abandoned);
    const by kind = GENERATE(by::index, by::pointer);
    call parent{loop, GENERATE(by::index, by::pointer), {.timeout = 1s}};
    call child{loop, kind, {.timeout = 1h, .parent = parent.token}};
    call grandchild{loop, kind, {.parent = child.token}};
    for (call* each : {&parent, &child, &grandchild}) {
        each->obey();
    }
    CHECK(grandchild.work.time_left() == timeout{1s});

    if (cause == errc::cancelled) {
        parent.cancel();
    } else if (cause == errc::abandoned) {
        parent.work = {};
    }
    pass(2s);
    const errc inherited = cause == errc::abandoned ? errc::cancelled : cause;
    CHECK(parent.only().error == cause);
    CHECK(child.only().error == inherited);
    CHECK(grandchild.only().error == inherited);
    CHECK(grandchild.heard == std::vector<std::error_code>{inherited});
}

TEST_CASE_METHOD(manual_loop, "children of a parent that answered carry on under its deadline")
{
    std::optional<call> parent;
    std::optional<call> child;
    std::optional<call> hasty;
    act_from(GENERATE(false, true), [&] {
        parent.emplace(loop, by::index, options{.timeout = 1h});
        child.emplace(loop, by::index, options{.parent = parent->token});
        hasty.emplace(loop, by::index, options{.timeout = 1s, .parent = parent->token});
    });
    pass(2s);
    CHECK(hasty->only().error == errc::timed_out);
    parent->complete(1);
    pass(59min);
    CHECK_FALSE(parent->only().error);
    CHECK(child->size() == 0);
    pass(1min);
    CHECK(child->only().error == errc::timed_out);
}

TEST_CASE_METHOD(manual_loop, "an answer by bare bits cancels the children only if it overrules")
{
    const bool ticket_is_out = GENERATE(false, true);
    call parent{loop, by::index};
    const call child{loop, by::index, {.parent = parent.token}};
    if (!ticket_is_out) {
        static_cast<void>(std::move(parent.work).release());
    }
    CHECK(loop.complete(parent.token, 1));
    run();
    CHECK(parent.only().value == 1);
    CHECK_FALSE(parent.only().error);
    CHECK((child.work.stop_reason() == errc::cancelled) == ticket_is_out);
    CHECK(child.size() == (ticket_is_out ? 1U : 0U));
}

TEST_CASE_METHOD(manual_loop, "a start under a parent that has ended is refused")
{
    call parent{loop, GENERATE(by::index, by::pointer)};
    std::optional<call> child;
    act_from(GENERATE(false, true), [&] {
        parent.complete(1);
        child.emplace(loop, by::index, options{.parent = parent.token});
    });
    const call late{loop, by::index, {.parent = parent.token}};
    const call made_up{loop, by::index, {.parent = token::from_bits(8)}};
    run();
    CHECK(child->only().error == errc::cancelled);
    CHECK(late.only().error == errc::cancelled);
    CHECK(made_up.only().error == errc::cancelled);
}

TEST_CASE_METHOD(manual_loop, "a scope gives its parent to starts that name none, not to handlers")
{
    call parent{loop, by::index};
    call other{loop, by::index};
    std::optional<call> implicit;
    std::optional<call> named;
    std::optional<call> shielded;
    std::optional<call> from_handler;
    {
        const parent_scope scope{loop, parent.token};
        {
            const parent_scope none{loop, {}};
            shielded.emplace(loop, by::index);
        }
        act_from(true, [&] { from_handler.emplace(loop, by::index); });
        implicit.emplace(loop, by::index);
        named.emplace(loop, by::index, options{.parent = other.token});
    }
    const call after{loop, by::index};
    parent.cancel();
    run();
    CHECK(implicit->only().error == errc::cancelled);
    CHECK(loop.stats().cancelled == 2);
    loop.shutdown();
    run();
}

} // namespace act::test
