// Asio's conventions on a remote call.

#include "service_fixture.hpp"

#include <asio/bind_cancellation_slot.hpp>
#include <asio/co_spawn.hpp>
#include <asio/use_future.hpp>

#if ACT_ASIO_VERSION >= 103400
#include <asio/cancel_after.hpp>
#include <asio/steady_timer.hpp>
#endif

namespace act::test::conventions {
namespace {

asio::awaitable<int> add_then_fail(const rpc::client& client, int& sum)
{
    sum = co_await client.async_call<int>("add", std::tuple{1, 2});
    co_return co_await client.async_call<int>("fail", std::tuple{"no tea"});
}

TEST_CASE_METHOD(service_fixture, "a call needs no token in a coroutine")
{
    const rpc::client client{loop, address};
    CHECK(client.get_executor() == loop.get_executor());
    int sum = 0;
    auto ended =
        asio::co_spawn(client.get_executor(), add_then_fail(client, sum), asio::use_future);
    run_until([&] { return ended.wait_for(std::chrono::seconds{0}) == std::future_status::ready; });
    CHECK(sum == 3);
    CHECK_THROWS_WITH(ended.get(), "no tea");
}

TEST_CASE_METHOD(service_fixture, "a call ignores partial cancellation, and acts on terminal")
{
    const rpc::client client{loop, address};
    asio::cancellation_signal signal;
    std::optional<asio_error_code> ended;
    client.async_call<int>(
        "hold", std::tuple{},
        asio::bind_cancellation_slot(signal.slot(),
                                     [&](asio_error_code code, int /*value*/) { ended = code; }));
    const ticket<rpc::value> served = take_held();

    signal.emit(asio::cancellation_type::partial | asio::cancellation_type::total);
    check_serves(client);
    CHECK_FALSE(ended.has_value());
    CHECK_FALSE(served.stopped());

    signal.emit(asio::cancellation_type::terminal);
    CHECK(await_stop(served) == errc::cancelled);
    CHECK(*ended == asio::error::operation_aborted);
}

#if ACT_ASIO_VERSION >= 103400

TEST_CASE_METHOD(service_fixture, "cancel_after reaches the method")
{
    const rpc::client client{loop, address};
    check_serves(client);
    asio::steady_timer timer{io};
    asio_error_code ended;
    client.async_call<int>(
        "hold", std::tuple{},
        asio::cancel_after(timer, std::chrono::hours{1},
                           [&](asio_error_code code, int /*value*/) { ended = code; }));
    const ticket<rpc::value> served = take_held();
    timer.cancel(); // Asio takes this for the end of the hour.
    CHECK(await_stop(served) == errc::cancelled);
    CHECK(ended == asio::error::operation_aborted);
}

#endif

} // namespace
} // namespace act::test::conventions
