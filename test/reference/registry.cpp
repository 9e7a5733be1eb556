#include "shop.hpp"

#include <asio/post.hpp>
#include <asio/steady_timer.hpp>

#include <optional>
#include <stdexcept>

namespace act::test {

using namespace std::chrono_literals;

TEST_CASE_METHOD(loop_fixture, "references come back in any order, each with its cookie, once")
{
    shop local{loop};
    ticket<int> work = loop.initiate<int>(local.references.by_reference("orders", "first"));
    const token started = work.token();
    const reference first = local.references.seal(std::move(work));
    const reference second = local.references.issue("orders", "second");
    CHECK(local.references.token_of(first) == started);

    CHECK(!local.references.fail(second, errc::disconnected));
    CHECK(!local.references.complete(first, 1));
    CHECK(local.references.complete(first, 2) == errc::replayed);
    CHECK(local.events.empty());
    run();
    CHECK(local.references.complete(second, 3) == errc::replayed);

    REQUIRE(local.events.size() == 2);
    CHECK(local.events[0].cookie == "second");
    CHECK(local.events[0].error == errc::disconnected);
    CHECK(local.events[1].cookie == "first");
    CHECK(local.events[1].token == started);
    CHECK(local.events[1].value == 1);
    CHECK(!local.events[1].maybe_replayed);
    CHECK(loop.stats().stale == 2);
}

TEST_CASE_METHOD(loop_fixture, "by_reference tags any operation")
{
    shop local{loop};
    asio::steady_timer timer{io, 1h};
    SECTION("one of Asio's, to a handler of plain events")
    {
        const recorder<void> seen;
        const registration timers = local.references.add<void>("timers", seen);
        const token wait =
            timer.async_wait(local.references.by_reference("timers", "", {.timeout = 1ms}));
        run();
        CHECK(seen.only().token == wait);
        CHECK(seen.only().error == errc::timed_out);
    }
    SECTION("one that repeats")
    {
        const std::string cookie(100, 'c');
        loop.async<int>(local.references.by_reference("orders", cookie), [](ticket<int> work) {
            CHECK(work.emit(1) == emitted::accepted);
            std::move(work).complete(2);
        });
        run();
        REQUIRE(local.events.size() == 2);
        CHECK(local.events[0].more);
        CHECK(local.events[0].cookie == cookie);
        CHECK(local.events[1].cookie == cookie);
    }
    SECTION("one whose result is of another type")
    {
        asio::post(io, local.references.by_reference("orders", "wrong"));
        run();
        CHECK(local.only().error == errc::bad_result);
        CHECK(local.only().cookie == "wrong");
    }
}

TEST_CASE_METHOD(loop_fixture, "a reference expires with its operation")
{
    shop local{loop, {.default_expiry = 2ms}};
    const auto now = std::chrono::system_clock::now();
    const reference own = local.references.issue("orders", "", {.timeout = 48h});
    const reference child =
        local.references.issue("orders", "", {.parent = local.references.token_of(own)});
    const reference endless = local.references.issue("orders", "", {.timeout = timeout::never()});
    CHECK(std::chrono::round<std::chrono::hours>(own.expiry() - now) == 48h);
    CHECK(std::chrono::round<std::chrono::hours>(child.expiry() - now) == 48h);
    CHECK(reference::parse(endless)->expiry() > now + std::chrono::years{200});

    const reference brief = local.references.issue("orders", "brief");
    run_until([&] { return !local.events.empty(); });
    CHECK(local.references.complete(brief, 1) == errc::expired);
    CHECK(local.only().error == errc::timed_out);
    CHECK(local.only().cookie == "brief");
}

TEST_CASE_METHOD(loop_fixture, "an operation that ended early takes no answer")
{
    shop local{loop};
    const reference issued = local.references.issue("orders", "");
    SECTION("cancelled")
    {
        CHECK(loop.cancel(local.references.token_of(issued)));
        CHECK(local.references.complete(issued, 1) == errc::replayed);
        run();
        CHECK(local.only().error == errc::cancelled);
    }
    SECTION("shut down")
    {
        loop.shutdown();
        CHECK(local.references.complete(issued, 1) == errc::shut_down);
        CHECK(!local.references.issue("orders", "refused"));
        run();
        REQUIRE(local.events.size() == 2);
        CHECK(local.events[0].error == errc::shut_down);
        CHECK(local.events[1].error == errc::shut_down);
    }
}

TEST_CASE_METHOD(loop_fixture, "a dead object is never called")
{
    shop local{loop};
    const reference answered = local.references.issue("orders", "");
    const reference waiting = local.references.issue("orders", "");
    CHECK(!local.references.complete(answered, 1));
    local.orders.reset();
    CHECK(local.references.complete(waiting, 2) == errc::unknown_object);

    int calls = 0;
    local.orders = local.references.add<int>("orders", [&](const event<int>&) {
        local.orders = {};
        ++calls;
    });
    CHECK(local.references.complete(waiting, 2) == errc::replayed);
    CHECK(!local.references.complete(local.references.issue("orders", ""), 3));
    CHECK(!local.references.complete(local.references.issue("orders", ""), 4));
    run();
    CHECK(local.events.empty());
    CHECK(calls == 1);
}

TEST_CASE_METHOD(loop_fixture, "a registry and its proactor may be destroyed in either order")
{
    const recorder<int> seen;
    std::optional<proactor> own{std::in_place, io};
    std::optional<registry> references{std::in_place, *own};
    const registration orders = references->add<int>("orders", seen);
    const reference issued = references->issue("orders", "");
    SECTION("registry first")
    {
        references.reset();
        run();
        CHECK(seen.only().error == errc::cancelled);
    }
    SECTION("proactor first")
    {
        own.reset();
        CHECK(references->complete(issued, 1) == errc::shut_down);
        CHECK(!references->issue("orders", ""));
        run();
        CHECK(seen.size() == 0);
    }
}

TEST_CASE_METHOD(loop_fixture, "a value that the object refuses does not use up the reference")
{
    shop local{loop};
    const reference issued = local.references.issue("orders", "");
    CHECK(local.references.complete(issued) == errc::bad_result);
    CHECK(local.references.complete(issued, "12") == errc::bad_result);

    local.orders.accept<std::string>([](const std::string& text) { return std::stoi(text); });
    const act::error refusal = local.references.complete(issued, "twelve");
    CHECK(refusal == errc::bad_result);
    CHECK_THAT(refusal.message(), contains("stoi"));
    CHECK(!local.references.complete(issued, "12"));
    run();
    CHECK(local.only().value == 12);
}

TEST_CASE_METHOD(loop_fixture, "mistakes in setting up a registry throw")
{
    shop local{loop};
    registry& references = local.references;
    const recorder<int> seen;
    const std::string too_long(reference::max_cookie + 1, 'x');
    CHECK_THROWS_WITH(references.add<int>("orders", seen), contains("already registered"));
    CHECK_THROWS_WITH(references.add<int>(too_long, seen), contains("name has 2049 bytes"));
    CHECK_THROWS_WITH(references.issue("nobody", ""), contains("\"nobody\""));
    CHECK_THROWS_WITH(references.issue("orders", too_long), contains("cookie has"));
    CHECK_THROWS_WITH(references.set_address(too_long), contains("address has"));
    CHECK_THROWS_WITH(local.orders.accept<long>([](long same) { return same; }),
                      contains("result type"));
    CHECK_THROWS_WITH(references.seal(loop.initiate<int>(loop.by_index(seen))),
                      contains("by_reference"));
    run();
    CHECK(seen.only().error == errc::abandoned);
}

} // namespace act::test
