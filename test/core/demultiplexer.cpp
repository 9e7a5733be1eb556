#include "manual_loop.hpp"

namespace act::test {

TEST_CASE_METHOD(manual_loop, "run_in_turn runs the handlers after the work, with no wake between")
{
    call first{loop, by::index};
    first.then = [&] { CHECK_FALSE(loop.can_run_turn()); };
    run();
    REQUIRE(loop.can_run_turn());

    loop.run_in_turn([&] {
        CHECK(loop.in_turn());
        first.complete(7);
        CHECK(first.size() == 0);
    });
    CHECK(first.only().value == 7);
    CHECK_FALSE(loop.in_turn());
    CHECK_FALSE(outside.woken);
}

TEST_CASE("a closed demultiplexer calls no handler, and no longer needs its driver")
{
    auto outside = std::make_unique<manual_driver>();
    demultiplexer loop{*outside};
    const recorder<int> unheard;
    ticket<int> work = loop.start<int>(unheard, {.timeout = 1s});

    loop.close();
    outside.reset();
    std::move(work).complete(1);
    loop.run_turn();
    CHECK(loop.is_closed());
    CHECK_FALSE(loop.can_run_turn());
    CHECK_FALSE(loop.next_deadline());
    CHECK(loop.random_bits() != loop.random_bits());
    CHECK(unheard.size() == 0);
}

TEST_CASE_METHOD(manual_loop, "a loop knows its own handles, tickets and index tokens")
{
    const manual_loop other;
    const issuer handle = loop;
    const call indexed{loop, by::index};
    const call pointed{loop, by::pointer};

    CHECK(handle == loop);
    CHECK(handle != other.loop);
    CHECK(loop.issued(pointed.work));
    CHECK_FALSE(other.loop.issued(indexed.work));
    CHECK_FALSE(loop.issued(ticket<int>{}));
    CHECK(loop.has_index_token(indexed.token));
    CHECK_FALSE(loop.has_index_token(pointed.token));
    CHECK_FALSE(other.loop.has_index_token(indexed.token));
}

} // namespace act::test
