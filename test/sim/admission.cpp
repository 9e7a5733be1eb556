// `max_pending` refuses new calls, and never the work of those that it let in.

#include "sim_fixture.hpp"

#include <act/act.hpp>

#include ACT_ASIO_HEADER(post.hpp)
#include ACT_ASIO_HEADER(use_awaitable.hpp)

#include <set>
#include <tuple>
#include <vector>

namespace act::test::admission {

struct small_server : sim_fixture {
    /// An operation that ends after 10 ms.
    template <class Token>
    auto async_step(Token&& token)
    {
        return small.async<void>(std::forward<Token>(token), [this](ticket<void> work) {
            world.after(10ms, [work = std::move(work)]() mutable { std::move(work).complete(); });
        });
    }

    template <class Token>
    auto async_fan_out(Token&& token)
    {
        return async_all<void>(
            small, 3,
            [this](std::size_t /*index*/, child_tag<void> child) { async_step(std::move(child)); },
            std::forward<Token>(token));
    }

    asio::awaitable<void> coroutine(int number)
    {
        ran.insert(number);
        // A step follows the start, an operation of this library, and one of Asio's.
        co_await async_fan_out(asio::use_awaitable);
        for (int count = 0; count < 3; ++count) {
            async_step(small.by_index([](const event<void>& done) { CHECK_FALSE(done.error); }));
        }
        co_await async_step(asio::use_awaitable);
        co_await asio::post(small.get_executor(), asio::use_awaitable);
        co_await async_fan_out(asio::use_awaitable);
    }

    proactor small{world.io(), {.max_pending = 100}};
    rpc::server server{small};
    sim::listener listening = net.listen("back:1", server);
    std::set<int> ran;
};

TEST_CASE_METHOD(small_server, "calls that fan out succeed if they were admitted, or never run")
{
    server.bind("ticket", [this](ticket<void> work, int number) {
        ran.insert(number);
        const options as_child{.parent = work.token()};
        async_fan_out(small.by_index(
            [work = std::move(work)](const event<std::vector<event<void>>>& all) mutable {
                std::move(work).forward({.error = all.error});
            },
            as_child));
    });
    server.bind("coroutine", [this](int number) { return coroutine(number); });
    const char* const method = GENERATE("ticket", "coroutine");
    const rpc::client client{loop, "back:1", from("front")};

    // The later calls find coroutines that are idle, and are resumed in another way.
    const int calls_per_ms = GENERATE(300, 3);
    std::set<int> succeeded;
    std::size_t refused = 0;
    for (int number = 0; number < 300; ++number) {
        const auto on_end = [&, number](const event<void>& done) {
            if (done.error) {
                CHECK(done.error == errc::overloaded);
                ++refused;
            } else {
                succeeded.insert(number);
            }
        };
        client.async_call<void>(method, std::tuple{number}, loop.by_index(on_end));
        if ((number + 1) % calls_per_ms == 0) {
            world.run_for(1ms);
        }
    }
    world.run();
    CHECK(succeeded == ran);
    CHECK(succeeded.size() >= 10);
    CHECK(refused != 0);
    CHECK(succeeded.size() + refused == 300);
}

TEST_CASE_METHOD(sim_fixture, "a full loop takes a child that is relayed to it")
{
    const proactor full{world.io(), {.max_pending = 0}};
    const recorder<int> seen;
    relay(loop.start<int>(seen), full, [](ticket<int> work) { std::move(work).complete(7); });
    world.run();
    CHECK(seen.only().value == 7);
}

TEST_CASE_METHOD(sim_fixture, "no limit refuses the close of a group")
{
    const proactor full{world.io(), {.max_pending = 0, .headroom = 0}};
    group members{full};
    const recorder<void> closed;
    members.async_close(full.by_index(closed));
    world.run();
    CHECK_FALSE(closed.only().error);
    CHECK_NOTHROW(world.run(members.async_close(asio::use_awaitable)));
}

} // namespace act::test::admission
