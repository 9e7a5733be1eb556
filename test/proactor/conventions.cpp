// What a program that knows Asio expects of any operation.

#include "sockets.hpp"

#include <asio/bind_allocator.hpp>
#include <asio/bind_cancellation_slot.hpp>
#include <asio/bind_executor.hpp>
#include <asio/co_spawn.hpp>
#include <asio/use_future.hpp>

#if ACT_ASIO_VERSION >= 103400
#include <asio/as_tuple.hpp>
#include <asio/cancel_after.hpp>
#include <asio/redirect_error.hpp>
#endif

#include <memory_resource>

namespace act::test::conventions {
namespace {

/// Gives back a positive number, fails for a negative one, and never answers zero.
void answer(ticket<int> work, int value)
{
    if (value > 0) {
        std::move(work).complete(value);
    } else if (value < 0) {
        std::move(work).fail(explain(errc::expired, "too late"));
    } else {
        static_cast<void>(std::move(work).release());
    }
}

class counting_memory : public std::pmr::memory_resource {
public:
    int allocations = 0;
    int live = 0;

private:
    void* do_allocate(std::size_t size, std::size_t alignment) override
    {
        ++allocations;
        ++live;
        return std::pmr::new_delete_resource()->allocate(size, alignment);
    }

    void do_deallocate(void* block, std::size_t size, std::size_t alignment) override
    {
        --live;
        std::pmr::new_delete_resource()->deallocate(block, size, alignment);
    }

    [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override
    {
        return this == &other;
    }
};

class convention_fixture : public loop_fixture {
public:
    template <class Token = default_token>
    auto async_answer(int value, Token&& token = {})
    {
        return loop.async<int>(std::forward<Token>(token), &answer, value);
    }

    template <class Body>
    void run_coroutine(Body body)
    {
        auto ended = asio::co_spawn(io, body, asio::use_future);
        run();
        ended.get();
    }

    void poll()
    {
        io.restart();
        io.poll();
    }
};

TEST_CASE_METHOD(convention_fixture, "groups and queues name their loop's executor")
{
    CHECK(group{loop}.get_executor() == loop.get_executor());
    CHECK(completion_queue<int>{loop}.get_executor() == loop.get_executor());
}

TEST_CASE_METHOD(convention_fixture, "a coroutine may leave the token out, and still gets the text")
{
    run_coroutine([&]() -> asio::awaitable<void> {
        const int value = co_await async_answer(7);
        CHECK(value == 7);
        try {
            co_await async_answer(-1);
            FAIL("it did not throw");
        } catch (const asio_system_error& thrown) {
            CHECK(thrown.code() == errc::expired);
            CHECK(std::string{thrown.what()} == "too late");
        }
        const auto start = [&](std::size_t /*index*/, child_tag<int> child) {
            async_answer(1, std::move(child));
        };
        const auto events = co_await async_all<int>(loop, 2, start);
        CHECK(events.size() == 2);
        group owner{loop};
        co_await owner.async_close();
    });
}

TEST_CASE_METHOD(convention_fixture, "a handler that takes Asio's code sees operation_aborted")
{
    asio::cancellation_signal signal;
    asio_error_code by_value;
    asio_error_code by_reference;
    async_answer(0,
                 asio::bind_cancellation_slot(
                     signal.slot(), [&](asio_error_code code, int /*value*/) { by_value = code; }));
    group owner{loop};
    async_answer(0, loop.with({.group = owner}, [&](const asio_error_code& code, int /*value*/) {
        by_reference = code;
    }));
    auto future = async_answer(0, loop.with({.group = owner}, asio::use_future));
    signal.emit(asio::cancellation_type::terminal);
    owner.cancel();
    run();
    CHECK(by_value == asio::error::operation_aborted);
    CHECK(by_reference == asio::error::operation_aborted);
    CHECK(by_value == errc::cancelled);
    try {
        future.get();
        FAIL("it did not throw");
    } catch (const asio_system_error& thrown) {
        CHECK(thrown.code() == asio::error::operation_aborted);
    }
}

TEST_CASE("Asio's codes and exceptions keep their identity in an act::error")
{
    for (const asio_error_code code :
         {asio_error_code{asio::error::eof}, asio_error_code{asio::error::connection_reset}}) {
        const act::error kept = code;
        CHECK(kept.asio_code() == code);
    }
#ifdef ACT_USE_BOOST_ASIO
    CHECK(act::error{errc::cancelled} == boost::system::errc::operation_canceled);
    CHECK(act::error{errc::failed} != boost::system::errc::operation_canceled);
#endif
    const asio_system_error aborted{asio::error::operation_aborted, "while reading"};
    CHECK(to_error(std::make_exception_ptr(aborted)) == errc::cancelled);
    CHECK(to_error(std::make_exception_ptr(aborted)).message() == "while reading");
}

TEST_CASE_METHOD(convention_fixture, "an operation acts only on the cancellation that it supports")
{
    std::array<asio::cancellation_signal, 3> signals;
    int ended = 0;
    const auto count = [&](asio::cancellation_signal& signal) {
        return asio::bind_cancellation_slot(signal.slot(), [&](act::error error, int /*value*/) {
            ended += error == errc::cancelled ? 1 : 0;
        });
    };
    async_answer(0, count(signals[0]));
    loop.async<int, terminal_only>(count(signals[1]), &answer, 0);
    async_retry<int>(
        loop, {},
        [&](std::size_t /*index*/, child_tag<int> child) { async_answer(0, std::move(child)); },
        count(signals[2]));
    const auto emit = [&](asio::cancellation_type type) {
        for (asio::cancellation_signal& signal : signals) {
            signal.emit(type);
        }
        poll();
    };
    emit(asio::cancellation_type::partial);
    CHECK(ended == 1);
    emit(asio::cancellation_type::terminal);
    CHECK(ended == 3);
}

TEST_CASE_METHOD(convention_fixture, "a handler lies in its allocator's memory until it runs")
{
    counting_memory memory;
    const std::pmr::polymorphic_allocator<> allocator{&memory};
    int live_in_handler = -1;
    auto handler = asio::bind_allocator(allocator, [&](std::error_code /*error*/, int /*value*/) {
        live_in_handler = memory.live;
    });

    SECTION("on the loop")
    {
        async_answer(1, handler);
        CHECK(memory.live == 1);
        run();
        CHECK(live_in_handler == 0);
    }
    SECTION("on the way to another executor")
    {
        asio::io_context elsewhere;
        async_answer(1, asio::bind_executor(elsewhere, handler));
        run();
        CHECK(memory.allocations == 2);
        elsewhere.run();
        CHECK(live_in_handler == 0);
    }
    SECTION("or is destroyed uncalled")
    {
        {
            const proactor brief{io};
            brief.async<int>(handler, &answer, 0);
            CHECK(memory.live == 1);
        }
        run();
        CHECK(live_in_handler == -1);
    }
    CHECK(memory.live == 0);
}

#if ACT_ASIO_VERSION >= 103400

TEST_CASE_METHOD(convention_fixture, "cancel_after cancels an operation that is too slow")
{
    connected_pair link{io};
    std::vector<asio_error_code> codes;
    const auto note = [&](asio_error_code code, auto /*value*/) { codes.push_back(code); };
    async_answer(1, asio::cancel_after(1h, note));
    async_answer(0, asio::cancel_after(1ms, note));
    async_answer(0, asio::cancel_after(1ms, loop.with({.timeout = 1h}, note)));
    async_answer(0, loop.with({.timeout = 1h}, asio::cancel_after(1ms, note)));
    link.near.async_read_some(link.space(), loop.with({}, asio::cancel_after(1ms, note)));
    run();
    CHECK(codes.size() == 5);
    CHECK(std::ranges::count(codes, asio_error_code{asio::error::operation_aborted}) == 4);
}

TEST_CASE_METHOD(convention_fixture, "adapters that are given no token wrap the default one")
{
    run_coroutine([&]() -> asio::awaitable<void> {
        const auto slow = co_await async_answer(0, asio::cancel_after(1ms, asio::as_tuple));
        CHECK(std::get<0>(slow) == asio::error::operation_aborted);
        const auto refused = co_await async_answer(-1, asio::as_tuple);
        CHECK(std::get<0>(refused).message() == "too late");
        asio_error_code redirected;
        co_await async_answer(-1, asio::redirect_error(redirected));
        CHECK(redirected == errc::expired);
    });
    CHECK_THROWS_WITH(run_coroutine([&]() -> asio::awaitable<void> {
                          co_await async_answer(-1, asio::cancel_after(1h));
                      }),
                      "too late");
}

#endif

} // namespace
} // namespace act::test::conventions
