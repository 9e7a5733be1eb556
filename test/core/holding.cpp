// A handler waits for every descendant that holds its caller's memory.

#include "manual_loop.hpp"

#include <deque>

namespace act::test {

TEST_CASE_METHOD(manual_loop, "a parent that ends early waits for a held descendant, however deep")
{
    const errc how = GENERATE(errc::timed_out, errc::cancelled, errc::abandoned, errc::shut_down);
    const int between = GENERATE(0, 1, 50);
    call parent{loop, GENERATE(by::index, by::pointer), {.timeout = 1s}};
    parent.obey();
    std::deque<call> chain;
    for (int link = 0; link <= between; ++link) {
        chain.emplace_back(loop, by::index,
                           options{.parent = link == 0 ? parent.token : chain.back().token});
    }
    call& holder = chain.back();
    holder.work.hold();

    if (how == errc::cancelled) {
        parent.cancel();
    } else if (how == errc::abandoned) {
        parent.work = {};
    } else if (how == errc::shut_down) {
        loop.shutdown();
    }
    pass(2s);
    CHECK(holder.work.stopped());
    CHECK(parent.size() == 0);

    parent.then = [&] { CHECK(holder.size() == 1); };
    holder.work = {};
    run();
    CHECK(parent.only().error == how);
}

TEST_CASE_METHOD(manual_loop, "work that a held child did after the timeout reaches the parent")
{
    call parent{loop, by::index, {.timeout = 1s}};
    call child{loop, by::index, {.parent = parent.token}};
    child.work.hold();
    child.then = [&] { parent.complete(child.only().value); };
    pass(2s);
    child.complete(7);
    run();
    CHECK(parent.only().value == 7);
    CHECK_FALSE(parent.only().error);
}

TEST_CASE_METHOD(manual_loop, "a parent does not wait for a child that holds nothing")
{
    call parent{loop, by::index, {.timeout = 1s}};
    const call child{loop, GENERATE(by::index, by::pointer), {.parent = parent.token}};
    pass(2s);
    CHECK(parent.only().error == errc::timed_out);
}

TEST_CASE("a parent's handler outlives its loop for as long as a held child works")
{
    manual_driver outside;
    std::optional<demultiplexer> loop{std::in_place, outside};
    const auto buffer = std::make_shared<int>();
    ticket<int> parent = loop->start<int>([buffer](event<int> /*done*/) {});
    const options under{.parent = parent.token()};
    ticket<int> child = loop->start<int>([kept = std::move(parent)](event<int> /*done*/) {}, under);
    child.hold();
    loop.reset();
    CHECK(buffer.use_count() == 2);
    child = {};
    CHECK(buffer.use_count() == 1);
}

TEST_CASE("restoring a ticket as another type stops the program with a message")
{
    const by kind = GENERATE(by::index, by::pointer);
    check_aborts("act: ticket<T>::restore", [kind] {
        manual_loop test;
        call started{test.loop, kind};
        static_cast<void>(ticket<std::string>::restore(std::move(started.work)));
    });
}

} // namespace act::test
