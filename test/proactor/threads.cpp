#include "proactor/asio_internals.hpp"
#include "support/child_process.hpp"
#include "support/fixture.hpp"

#include <asio/bind_cancellation_slot.hpp>
#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <asio/strand.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/use_future.hpp>

#include <atomic>
#include <csignal>
#include <deque>
#include <latch>
#include <thread>

namespace act::test {

using namespace std::chrono_literals;

TEST_CASE("a proactor on a strand runs every handler there, though the io_context has many threads")
{
    constexpr std::size_t count = 500;
    asio::io_context io;
    const auto strand = asio::make_strand(io);
    const proactor loop{strand};
    asio::steady_timer distant{io, 1h};
    std::size_t on_strand = 0;
    const auto handler = [&](event<void> /*done*/) {
        on_strand += strand.running_in_this_thread() ? 1U : 0U;
    };
    for (std::size_t index = 0; index < count; ++index) {
        asio::post(strand, [&] {
            distant.async_wait(loop.by_index(handler, {.timeout = 1ms}));
            asio::post(
                io, [work = loop.start<void>(handler)]() mutable { std::move(work).complete(); });
        });
    }
    {
        const auto run = [&] { io.run_for(loop_fixture::patience); };
        const std::array threads{std::jthread{run}, std::jthread{run}, std::jthread{run}};
    }
    CHECK(on_strand == 2 * count);
    CHECK(loop.stats().timed_out == count);
}

TEST_CASE("using a proactor on two threads at once stops the program with a message")
{
    const process_result ended = run_forked([] {
        asio::io_context io;
        const proactor loop{io};
        const auto intrude = [&] { static_cast<void>(loop.start<int>(recorder<int>{})); };
        loop.start<void>([&](event<void> /*done*/) { std::thread{intrude}.join(); }).complete();
        io.run();
    });
    CHECK(ended.signal == SIGABRT);
    CHECK_THAT(ended.err, contains("act: a proactor was used outside its thread or strand"));
}

TEST_CASE("a tag on the wrong thread stops the program at its first use, even on an idle loop")
{
    const bool on_strand = GENERATE(false, true);
    const process_result ended = run_forked([on_strand] {
        asio::io_context io;
        const proactor loop{on_strand ? asio::any_io_executor{asio::make_strand(io)}
                                      : io.get_executor()};
        const auto intrude = [&] { static_cast<void>(loop.start<int>(recorder<int>{})); };
        loop.start<void>([&](event<void> /*done*/) {
                asio::post(io, [&] { on_strand ? intrude() : std::thread{intrude}.join(); });
            })
            .complete();
        io.run();
    });
    CHECK(ended.signal == SIGABRT);
    CHECK_THAT(ended.err, contains("act: a proactor was used outside its thread or strand"));
}

TEST_CASE("a tag stops the program if another thread waits in run, though the loop never ran")
{
    const process_result ended = run_forked([] {
        asio::io_context io;
        const auto keep_running = asio::make_work_guard(io);
        const proactor loop{io};
        std::thread{[&] { io.run(); }}.detach();
        while (!detail::has_idle_thread(io)) {
            std::this_thread::yield();
        }
        static_cast<void>(loop.start<int>(recorder<int>{}));
    });
    CHECK(ended.signal == SIGABRT);
    CHECK_THAT(ended.err, contains("act: a proactor was used outside its thread or strand"));
}

TEST_CASE("a proactor with no strand stops the program when a second thread runs it")
{
    const process_result ended = run_forked([] {
        asio::io_context io;
        const proactor loop{io};
        const auto run_beside = [&] {
            loop.start<void>(recorder<void>{}).complete();
            std::thread{[&] { io.poll(); }}.join();
        };
        loop.start<void>([&](event<void> /*done*/) { asio::post(io, run_beside); }).complete();
        io.run();
    });
    CHECK(ended.signal == SIGABRT);
    CHECK_THAT(ended.err, contains("make_strand"));
}

TEST_CASE("a start with an Asio token moves to the loop from any strand or thread")
{
    constexpr int callers = 8;
    constexpr int calls = 200;
    asio::io_context io;
    const auto home = asio::make_strand(io);
    const proactor loop{home};
    int served = 0; // Only the loop touches it.
    const auto serve = [&](ticket<int> work, int value) {
        served += home.running_in_this_thread() ? 1 : 0;
        std::move(work).complete(value);
    };
    std::atomic<int> right = 0;
    const auto call_often =
        [&](asio::strand<asio::io_context::executor_type> own) -> asio::awaitable<void> {
        for (int call = 0; call < calls; ++call) {
            const int answer = co_await loop.async<int>(asio::use_awaitable, serve, call);
            right += answer == call && own.running_in_this_thread() ? 1 : 0;
        }
    };
    for (int caller = 0; caller < callers; ++caller) {
        const auto own = asio::make_strand(io);
        asio::co_spawn(own, call_often(own), asio::detached);
    }
    {
        auto keep_running = asio::make_work_guard(io);
        const auto run = [&] { io.run_for(loop_fixture::patience); };
        const std::array threads{std::jthread{run}, std::jthread{run}, std::jthread{run}};
        const auto echo = [](ticket<int> work, int value) { std::move(work).complete(value); };
        for (int call = 0; call < calls; ++call) {
            right += loop.async<int>(asio::use_future, echo, call).get() == call ? 1 : 0;
        }
        keep_running.reset();
    }
    CHECK(served == callers * calls);
    CHECK(right == (callers + 1) * calls);
    CHECK(loop.stats().pending == 0);
}

TEST_CASE("a start from main moves to a loop that another thread runs in slices")
{
    asio::io_context io;
    const proactor loop{io};
    std::atomic<int> served_on_main = 0;
    const auto serve = [&, main = std::this_thread::get_id()](ticket<void> work) {
        served_on_main += std::this_thread::get_id() == main ? 1 : 0;
        std::move(work).complete();
    };
    const auto keep_running = asio::make_work_guard(io);
    const std::jthread runner{[&](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
            io.run_for(1ms);
        }
    }};
    loop.async<void>(asio::use_future, [](ticket<void> work) { std::move(work).complete(); }).get();
    for (int call = 0; call < 200; ++call) {
        loop.async<void>(asio::use_future, serve).get();
        const auto called = std::make_shared<std::promise<void>>();
        loop.async<void>([called](std::error_code /*error*/) { called->set_value(); }, serve);
        called->get_future().wait();
    }
    CHECK(served_on_main == 0);
}

TEST_CASE("a proactor on a strand can be made, and first used, in another handler")
{
    asio::io_context io;
    std::optional<proactor> session;
    const recorder<void> seen;
    asio::post(io, [&] {
        session.emplace(asio::make_strand(io));
        session.emplace(asio::make_strand(io)).start<void>(seen).complete();
    });
    io.run();
    CHECK(seen.size() == 1);
}

TEST_CASE("a start that is on its way to the loop can be cancelled")
{
    asio::io_context io;
    const proactor loop{asio::make_strand(io)};
    asio::cancellation_signal signal;
    ticket<void> kept;
    std::error_code ending;
    asio::post(io, [&] {
        loop.async<void>(asio::bind_cancellation_slot(
                             signal.slot(), [&](std::error_code error) { ending = error; }),
                         [&](ticket<void> work) { kept = std::move(work); });
        signal.emit(asio::cancellation_type::terminal);
    });
    io.run_for(loop_fixture::patience);
    CHECK(ending == asio_error_code{asio::error::operation_aborted});
}

TEST_CASE("tickets may come back from other threads while the proactor and io_context die")
{
    using payload = std::shared_ptr<int>;
    for (int round = 0; round < 100; ++round) {
        const auto calls = std::make_shared<int>();
        const auto handler = [calls](const event<payload>& /*done*/) { ++*calls; };
        auto io = std::make_unique<asio::io_context>();
        std::deque<operation<payload>> records;
        auto loop = std::make_unique<proactor>(*io);

        std::latch ready{3};
        std::vector<std::jthread> services;
        for (int thread = 0; thread < 2; ++thread) {
            std::vector<ticket<payload>> batch;
            for (int index = 0; index < 10; ++index) {
                batch.push_back(loop->start(records.emplace_back(handler)));
                batch.push_back(loop->start<payload>(handler, {.timeout = 0s}));
                batch.emplace_back(loop->start<payload>(handler)).hold();
            }
            services.emplace_back([&, batch = std::move(batch)]() mutable {
                ready.arrive_and_wait();
                for (ticket<payload>& work : batch) {
                    if (work.emit(calls) != emitted::full) {
                        std::move(work).complete(calls);
                    }
                    std::this_thread::yield();
                }
            });
        }
        ready.arrive_and_wait();
        for (int steps = round % 8; steps > 0; --steps) {
            io->poll_one();
            std::this_thread::yield();
        }
        const int before = *calls;
        loop.reset();
        records.clear();
        io.reset();
        services.clear();
        REQUIRE(*calls == before);
        REQUIRE(calls.use_count() == 2);
    }
}

} // namespace act::test
