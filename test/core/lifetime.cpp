#include "manual_loop.hpp"

namespace act::test {

TEST_CASE_METHOD(manual_loop, "destroying a group cancels its members, and no handler runs after")
{
    const by kind = GENERATE(by::index, by::pointer);
    std::optional<detail::group_state> owner{loop};
    call waiting{loop, kind, {.timeout = 1h, .group = *owner}};
    call answered{loop, kind, {.group = *owner}};
    call streaming{loop, kind, {.group = *owner}};
    const call outsider{loop, by::index, {.parent = waiting.token}};
    waiting.obey();
    act_from(GENERATE(false, true), [&] {
        answered.complete(1);
        CHECK(streaming.work.emit(1) == emitted::accepted);
        streaming.obey();
        CHECK(owner->size() == 3);
        owner.reset();
        CHECK(waiting.heard.size() == 1);
    });
    CHECK(waiting.size() + answered.size() + streaming.size() == 0);
    CHECK(outsider.only().error == errc::cancelled);
    CHECK(loop.stats().pending == 0);
}

TEST_CASE_METHOD(manual_loop, "a member's handler may destroy its group")
{
    const by kind = GENERATE(by::index, by::pointer);
    std::optional<detail::group_state> owner{loop};
    call first{loop, kind, {.group = *owner}};
    call second{loop, kind, {.group = *owner}};
    first.then = [&] { owner.reset(); };
    if (GENERATE(false, true)) {
        CHECK(first.work.emit(1) == emitted::accepted);
    }
    first.complete(1);
    second.complete(2);
    run();
    CHECK(first.size() == 1);
    CHECK(second.size() == 0);
}

TEST_CASE_METHOD(manual_loop, "a record may die right after its group, once its ticket is back")
{
    const recorder<int> seen;
    {
        operation<int> record{seen};
        detail::group_state owner{loop};
        loop.start(record, {.group = owner}).complete(1);
    }
    run();
    CHECK(seen.size() == 0);
}

TEST_CASE("a held handler outlives its group or its loop until the service lets go")
{
    manual_driver outside;
    std::optional<demultiplexer> loop{outside};
    std::optional<detail::group_state> owner{*loop};
    const auto buffer = std::make_shared<int>();
    ticket<int> work = loop->start<int>([buffer](event<int>) { ++*buffer; }, {.group = *owner});
    work.hold();
    const auto run = [&] { loop ? outside.drive(*loop) : void(); };

    GENERATE(false, true) ? owner.reset() : loop.reset();
    run();
    CHECK(work.stopped());
    CHECK(buffer.use_count() == 2);
    std::move(work).complete(1);
    run();
    CHECK(buffer.use_count() == 1);
    CHECK(*buffer == 0);
}

TEST_CASE("destroying the loop, even from a handler, calls nothing more and leaves all else safe")
{
    enum class from : std::uint8_t { no_handler, final_event, item };
    const from place = GENERATE(from::no_handler, from::final_event, from::item);
    const by kind = GENERATE(by::index, by::pointer);
    manual_driver outside;
    auto loop = std::make_unique<demultiplexer>(outside);
    const issuer handle = *loop;
    detail::group_state owner{*loop};
    call destroyer{handle, kind};
    call answered{handle, kind};
    call waiting{handle, kind, {.timeout = 1s, .group = owner}};
    const auto captured = std::make_shared<int>();
    const token bare = handle.start<int>([captured](event<int>) { ++*captured; }).release();
    alarm bell{handle, [&] { ++*captured; }};
    bell.at_end_of_turn();
    waiting.obey();

    destroyer.then = [&] { loop.reset(); };
    if (place == from::item) {
        CHECK(destroyer.work.emit(1) == emitted::accepted);
        CHECK(destroyer.work.emit(2) == emitted::accepted);
    }
    destroyer.complete(1);
    answered.complete(1);
    place == from::no_handler ? loop.reset() : loop->run_turn();

    CHECK(destroyer.size() == (place == from::no_handler ? 0 : 1));
    CHECK(answered.size() + waiting.size() + waiting.heard.size() == 0);
    CHECK(captured.use_count() == 1);
    CHECK(*captured == 0);
    CHECK_FALSE(bell.is_set());
    CHECK(waiting.work.stop_reason() == errc::shut_down);
    CHECK(waiting.work.emit(1) == emitted::ended);
    CHECK_FALSE(waiting.cancel());
    CHECK_FALSE(handle.complete(bare, 1));
    CHECK_FALSE(handle.start<int>(recorder<int>{}));
    waiting.complete(1);
}

TEST_CASE_METHOD(manual_loop, "a record keeps its handler, small or large, for just its own life")
{
    const auto total = std::make_shared<int>();
    {
        operation<int> small{[total](const event<int>& done) { *total += done.value; }};
        operation<std::string> large{
            [total, weights = std::array<int, 20>{0, 100}](const event<std::string>& done) {
                *total += weights.at(done.value.size());
            }};
        for (int round = 0; round < 2; ++round) {
            loop.start(small).complete(3);
            loop.start(large).complete("x");
            run();
        }
        CHECK(*total == 206);
        CHECK(total.use_count() == 3);
    }
    CHECK(total.use_count() == 1);
}

TEST_CASE("a hook may own the records that the loop's destructor releases")
{
    struct connection {
        operation<int> read{recorder<int>{}};
        operation<int> write{recorder<int>{}};
    };
    manual_driver outside;
    std::optional<demultiplexer> loop{outside};
    auto link = std::make_shared<connection>();
    const std::weak_ptr<connection> watched = link;
    ticket<int> reading = loop->start(link->read);
    const ticket<int> writing = loop->start(link->write);
    reading.on_cancel([link = std::move(link)] {});
    loop.reset();
    CHECK(watched.expired());
}

} // namespace act::test
