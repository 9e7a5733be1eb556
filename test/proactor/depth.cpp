// Constant stack through Asio's loop and its completion tokens.

#include "support/fixture.hpp"
#include "support/small_stack.hpp"

#include <asio/co_spawn.hpp>
#include <asio/use_awaitable.hpp>

#include <functional>

namespace act::test::small_stack {
namespace {

void add_one(ticket<std::uint64_t> work, std::uint64_t number)
{
    std::move(work).complete(number + 1);
}

asio::awaitable<std::uint64_t> count_by_awaiting(const initiator& loop)
{
    std::uint64_t number = 0;
    while (number < overflowing_depth) {
        number = co_await loop.async<std::uint64_t>(asio::use_awaitable, &add_one, number);
    }
    co_return number;
}

} // namespace

TEST_CASE_METHOD(loop_fixture, "a coroutine awaits immediate completions on a small stack")
{
    const recorder<std::uint64_t> total;
    asio::co_spawn(io, count_by_awaiting(loop), loop.by_index(total));
    on_small_stack([&] { io.run(); });
    CHECK(total.only().value == overflowing_depth);
}

TEST_CASE_METHOD(loop_fixture, "a callback restarts itself on a small stack")
{
    std::uint64_t reached = 0;
    std::function<void(std::error_code, std::uint64_t)> again;
    again = [&](std::error_code error, std::uint64_t number) {
        reached = number;
        if (!error && number < overflowing_depth) {
            loop.async<std::uint64_t>(again, &add_one, number);
        }
    };
    again({}, 0);
    on_small_stack([&] { io.run(); });
    CHECK(reached == overflowing_depth);
}

TEST_CASE_METHOD(loop_fixture, "a result climbs a deep chain on a small stack")
{
    const recorder<int> root;
    ticket<int> link = loop.start<int>(root);
    for (std::uint64_t count = 1; count < overflowing_depth; ++count) {
        link = loop.initiate<int>(on_behalf_of(loop, std::move(link)));
    }
    std::move(link).complete(7);
    on_small_stack([&] { io.run(); });
    CHECK(root.only().value == 7);
}

} // namespace act::test::small_stack
