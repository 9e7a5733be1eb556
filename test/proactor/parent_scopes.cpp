// A parent_scope that a coroutine keeps across a co_await is never given to other work.

#include "support/fixture.hpp"

#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>
#include <asio/redirect_error.hpp>
#include <asio/steady_timer.hpp>
#include <asio/strand.hpp>
#include <asio/use_awaitable.hpp>

#include <deque>

namespace act::test::parent_scopes {
namespace {

using namespace std::chrono_literals;

class scope_fixture {
public:
    explicit scope_fixture(bool on_strand)
        : loop{on_strand ? asio::any_io_executor{asio::make_strand(io)} : io.get_executor()}
    {
    }

    /// Whether an operation that starts now inherits a parent's deadline.
    bool has_parent() const
    {
        return loop.start<void>([](event<void> /*done*/) {}).time_left().is_set();
    }

    asio::awaitable<void> keep_scope(bool awaits_ours, bool starts_in_turn)
    {
        if (starts_in_turn) {
            co_await loop.async<void>(asio::use_awaitable,
                                      [](ticket<void> work) { std::move(work).complete(); });
        }
        strangers += has_parent() ? 1 : 0;
        const ticket<void> request = loop.start<void>([](event<void> /*done*/) {}, {.timeout = 1h});
        const parent_scope scope{loop, request.token()};
        loop.async<void>(asio::detached, [](ticket<void> /*dropped*/) {});
        children += has_parent() ? 1 : 0;
        asio::steady_timer& gate = gates.emplace_back(io, 1h);
        asio_error_code opened;
        if (awaits_ours) {
            co_await gate.async_wait(
                loop.with({}, asio::redirect_error(asio::use_awaitable, opened)));
        } else {
            co_await gate.async_wait(asio::redirect_error(asio::use_awaitable, opened));
        }
    }

    void look_from_another_handler()
    {
        asio::post(loop.get_executor(), [this] { strangers += has_parent() ? 1 : 0; });
        io.restart();
        io.poll();
    }

    asio::io_context io;
    proactor loop;
    std::deque<asio::steady_timer> gates;
    int children = 0;
    int strangers = 0;
};

TEST_CASE("a scope that is kept across a co_await is not given to unrelated work")
{
    scope_fixture test{GENERATE(false, true)};
    const bool awaits_ours = GENERATE(false, true);
    const bool starts_in_turn = GENERATE(false, true);
    for (int count = 0; count < 3; ++count) {
        asio::co_spawn(test.loop.get_executor(), test.keep_scope(awaits_ours, starts_in_turn),
                       asio::detached);
    }
    test.look_from_another_handler();
    REQUIRE(test.gates.size() == 3);
    for (asio::steady_timer& gate : test.gates) { // The oldest scope ends first.
        test.strangers += test.has_parent() ? 1 : 0;
        gate.cancel();
        test.look_from_another_handler();
    }
    test.look_from_another_handler();
    CHECK(test.children == 3);
    CHECK(test.strangers == 0);
    CHECK(test.loop.stats().pending == 0);
}

} // namespace
} // namespace act::test::parent_scopes
