#include "support/child_process.hpp"
#include "support/fixture.hpp"

#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <asio/strand.hpp>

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
    CHECK_THAT(ended.err, contains("two threads at once"));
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
