#include "manual_loop.hpp"

namespace act::test {

TEST_CASE_METHOD(manual_loop, "a cancel ends an operation at once, and its late result is stale")
{
    call started{loop, by::index};
    int heard = 0;
    started.work.on_cancel([&] { ++heard; });
    act_from(GENERATE(false, true), [&] {
        CHECK(started.cancel());
        CHECK(heard == 1);
        CHECK(started.size() == 0);
        CHECK_FALSE(started.cancel());
    });
    CHECK(started.only().error == errc::cancelled);
    CHECK(started.work.stop_reason() == errc::cancelled);

    const call successor{loop, by::index};
    started.complete(1);
    run();
    CHECK(started.size() + successor.size() == 1);
    CHECK(loop.stats().cancelled == 1);
    CHECK(loop.stats().stale == 1);
    loop.cancel(successor.token);
    run();
}

TEST_CASE_METHOD(manual_loop, "a result beats a later cancel, unless it is revocable")
{
    const by kind = GENERATE(by::index, by::pointer);
    call kept{loop, kind};
    call revoked{loop, kind};
    revoked.work.make_revocable();
    kept.obey();
    act_from(GENERATE(false, true), [&] {
        kept.complete(1);
        revoked.complete(1);
        CHECK_FALSE(kept.cancel());
        CHECK(revoked.cancel());
    });
    CHECK_FALSE(kept.only().error);
    CHECK(kept.heard.empty());
    CHECK(revoked.only().error == errc::cancelled);
}

TEST_CASE_METHOD(manual_loop, "a held operation waits for its service, and reports work as done")
{
    const by kind = GENERATE(by::index, by::pointer);
    const errc cause = GENERATE(errc::cancelled, errc::timed_out, errc::shut_down);
    call done{loop, kind, {.timeout = 1s}};
    call gave_up{loop, kind, {.timeout = 1s}};
    for (call* each : {&done, &gave_up}) {
        each->work.hold();
        if (cause == errc::cancelled) {
            each->cancel();
        }
    }
    if (cause == errc::shut_down) {
        loop.shutdown();
    }
    pass(2s);
    CHECK(loop.stats().pending == 2);
    CHECK(done.work.stop_reason() == cause);

    done.complete(7);
    std::move(gave_up.work).fail(std::make_error_code(std::errc::operation_canceled), 3);
    run();
    CHECK_FALSE(done.only().error);
    CHECK(done.only().value == 7);
    CHECK(gave_up.only().error == cause);
    CHECK(gave_up.only().value == 3);
}

TEST_CASE_METHOD(manual_loop, "a hook can be replaced or removed, and a late one runs at once")
{
    call started{loop, GENERATE(by::index, by::pointer)};
    int heard = 0;
    started.work.on_cancel([&] { heard += 1; });
    started.work.on_cancel([&] { heard += 10; });
    started.work.on_cancel(nullptr);
    started.cancel();
    started.obey();
    CHECK(heard == 0);
    CHECK(started.heard == std::vector<std::error_code>{errc::cancelled});
    run();
    CHECK(started.only().error == errc::cancelled);
}

TEST_CASE_METHOD(manual_loop, "of two deadlines that fall due and cancel each other, one fires")
{
    const by kind = GENERATE(by::index, by::pointer);
    call first{loop, kind, {.timeout = 1ms}};
    call second{loop, kind, {.timeout = 1ms}};
    first.obey();
    second.obey();
    first.then = [&] { second.cancel(); };
    second.then = [&] { first.cancel(); };
    pass(1s);
    CHECK(first.only().error == errc::timed_out);
    CHECK(second.only().error == errc::cancelled);
}

TEST_CASE_METHOD(manual_loop, "shutdown ends what is pending and refuses what handlers then start")
{
    const by kind = GENERATE(by::index, by::pointer);
    call waiting{loop, kind, {.timeout = 1h}};
    call answered{loop, kind};
    call bare{loop, by::index};
    std::optional<call> late;
    waiting.obey();
    waiting.then = [&] { late.emplace(loop, kind).obey(); };
    answered.complete(1);
    static_cast<void>(std::move(bare.work).release());

    act_from(GENERATE(false, true), [&] {
        loop.shutdown();
        loop.shutdown();
        CHECK(loop.is_shut_down());
        CHECK(waiting.size() == 0);
    });
    CHECK(waiting.heard == std::vector<std::error_code>{errc::shut_down});
    CHECK(waiting.only().error == errc::shut_down);
    CHECK(bare.only().error == errc::shut_down);
    CHECK(late->only().error == errc::shut_down);
    CHECK(answered.only().value == 1);
}

} // namespace act::test
