// What each of Asio's tokens and adapters sees of an error.

#include "sockets.hpp"
#include "support/as_tuple.hpp"

#include <asio/bind_cancellation_slot.hpp>
#include <asio/bind_executor.hpp>
#include <asio/co_spawn.hpp>
#include <asio/redirect_error.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/use_future.hpp>

namespace act::test::error_forms {
namespace {

void refuse(ticket<int> work)
{
    std::move(work).fail(explain(errc::expired, "too late"));
}

class form_fixture : public loop_fixture {
public:
    template <class Body>
    void run_coroutine(Body body)
    {
        auto ended = asio::co_spawn(io, body, asio::use_future);
        run();
        ended.get();
    }

    /// `start(token)` never ends by itself.
    template <class Start>
    asio::awaitable<void> check_timeouts(Start start)
    {
        const options soon{.timeout = 1ms};
        const auto tuple = co_await start(as_tuple(loop.with(soon, asio::use_awaitable)));
        CHECK(std::get<0>(tuple) == errc::timed_out);

        const auto inner = co_await start(loop.with(soon, as_tuple(asio::use_awaitable)));
        CHECK(std::get<0>(inner) == errc::timed_out);

        const auto nested =
            co_await start(as_tuple(asio::bind_executor(io, loop.with(soon, asio::use_awaitable))));
        CHECK(std::get<0>(nested) == errc::timed_out);

        asio::cancellation_signal unused;
        const auto bound = co_await start(asio::bind_cancellation_slot(
            unused.slot(), loop.with(soon, as_tuple(asio::use_awaitable))));
        CHECK(std::get<0>(bound) == errc::timed_out);

        asio_error_code redirected;
        co_await start(asio::redirect_error(loop.with(soon, asio::use_awaitable), redirected));
        CHECK(redirected == errc::timed_out);
    }
};

TEST_CASE_METHOD(form_fixture, "a timeout is a timeout under any adapter")
{
    connected_pair link{io};
    run_coroutine([&] {
        return check_timeouts(
            [&](auto token) { return link.near.async_read_some(link.space(), std::move(token)); });
    });
    run_coroutine([&] {
        return check_timeouts([&](auto token) {
            return loop.async<int>(std::move(token), [](ticket<int> work) {
                static_cast<void>(std::move(work).release());
            });
        });
    });

    const recorder<std::tuple<asio_error_code, std::size_t>> tagged;
    link.near.async_read_some(link.space(), as_tuple(loop.by_index(tagged, {.timeout = 1ms})));
    run();
    CHECK(std::get<0>(tagged.only().value) == errc::timed_out);
}

TEST_CASE_METHOD(form_fixture, "an error's text reaches callbacks, tuples, coroutines and futures")
{
    act::error called_with;
    loop.async<int>([&](act::error error, int /*value*/) { called_with = error; }, &refuse);
    auto future = loop.async<int>(asio::use_future, &refuse);
    run();
    CHECK(called_with.message() == "too late");
    CHECK_THROWS_WITH(future.get(), "too late");

    CHECK_THROWS_WITH(run_coroutine([&] { return loop.async<int>(asio::use_awaitable, &refuse); }),
                      "too late");
    run_coroutine([&]() -> asio::awaitable<void> {
        const auto tuple = co_await loop.async<int>(as_tuple(asio::use_awaitable), &refuse);
        CHECK(std::get<0>(tuple).message() == "too late");
        try {
            co_await loop.async<int>(asio::bind_executor(io, asio::use_awaitable), &refuse);
            FAIL("it did not throw");
        } catch (const asio_system_error& thrown) {
            CHECK(thrown.code() == errc::expired);
            CHECK(std::string{thrown.what()} == "too late");
        }
    });
}

TEST_CASE_METHOD(form_fixture, "a cancel equals both act's error and Asio's")
{
    const recorder<int> seen;
    const ticket<int> work = loop.start<int>(seen);
    loop.cancel(work.token());
    run();
    const std::error_code bare = seen.only().error;
    CHECK(bare == errc::cancelled);
    CHECK(bare == asio_error_code{asio::error::operation_aborted});
    CHECK(seen.only().error == asio::error::operation_aborted);
    CHECK(seen.only().error == std::errc::operation_canceled);
}

} // namespace
} // namespace act::test::error_forms
