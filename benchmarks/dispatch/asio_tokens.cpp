// Operations that end in a coroutine, in a future or on a strand. The peer is `asio::post` with the
// same completion token.

#include "dispatch/shapes.hpp"
#include "dispatch/workloads.hpp"
#include "harness/check.hpp"
#include "harness/numbered_window.hpp"
#include "harness/rethrow.hpp"

#include <act/proactor/proactor.hpp>

#include <asio/awaitable.hpp>
#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/strand.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/use_future.hpp>

#include <cstddef>
#include <future>
#include <utility>
#include <vector>

namespace bench::dispatch {
namespace {

auto async_result_of(const act::initiator& loop, std::size_t lane, const auto& token)
{
    const auto service = [lane](act::ticket<int> work) {
        std::move(work).complete(result_of(lane));
    };
    return loop.async<int>(token, service);
}

asio::awaitable<void> await_act(const act::initiator& loop, numbered_window& window,
                                std::size_t lane)
{
    do {
        window.start();
        check_result(lane, co_await async_result_of(loop, lane, asio::use_awaitable));
    } while (window.finish());
}

asio::awaitable<void> await_posts(asio::io_context& io, numbered_window& window)
{
    do {
        window.start();
        co_await asio::post(io, asio::use_awaitable);
    } while (window.finish());
}

/// Runs `io` once `start(window, lane)` has set each lane going.
void run_lanes(asio::io_context& io, trial& run, std::size_t lanes, const auto& start)
{
    numbered_window window{run, lanes};
    for (std::size_t lane = 0; lane < lanes; ++lane) {
        start(window, lane);
    }
    io.run();
    window.check_drained();
}

/// Gets a future for every lane from `start(lane)`, runs the loop, and takes them all.
void run_futures(asio::io_context& io, trial& run, std::size_t lanes, const auto& start)
{
    std::vector<std::future<int>> results(lanes);
    do {
        for (std::size_t lane = 0; lane < lanes; ++lane) {
            results[lane] = start(lane);
        }
        io.restart();
        io.run();
        for (std::size_t lane = 0; lane < lanes; ++lane) {
            check_result(lane, results[lane].get());
        }
    } while (run.count(lanes));
}

void chain_tickets(const act::initiator& loop, numbered_window& window)
{
    const auto number = window.start();
    const auto on_done = [&loop, &window, number](act::event<int> done) {
        check(done.error);
        check_result(number, done.value);
        if (window.finish()) {
            chain_tickets(loop, window);
        }
    };
    loop.initiate<int>(loop.by_index(on_done)).complete(result_of(number));
}

using io_strand = asio::strand<asio::io_context::executor_type>;

void chain_posts(const io_strand& strand, numbered_window& window)
{
    const auto number = window.start();
    asio::post(strand, [&strand, &window, number, value = result_of(number)] {
        check_result(number, value);
        if (window.finish()) {
            chain_posts(strand, window);
        }
    });
}

} // namespace

void act_coroutines(trial& run, std::size_t lanes)
{
    asio::io_context io;
    const act::proactor loop{io};
    run_lanes(io, run, lanes, [&](numbered_window& window, std::size_t lane) {
        asio::co_spawn(io, await_act(loop, window, lane), rethrow);
    });
}

void asio_coroutines(trial& run, std::size_t lanes)
{
    asio::io_context io;
    run_lanes(io, run, lanes, [&](numbered_window& window, std::size_t /*lane*/) {
        asio::co_spawn(io, await_posts(io, window), rethrow);
    });
}

void act_futures(trial& run, std::size_t lanes)
{
    asio::io_context io;
    const act::proactor loop{io};
    run_futures(io, run, lanes,
                [&](std::size_t lane) { return async_result_of(loop, lane, asio::use_future); });
}

void asio_futures(trial& run, std::size_t lanes)
{
    asio::io_context io;
    run_futures(io, run, lanes, [&](std::size_t lane) {
        return asio::post(io, asio::use_future([lane] { return result_of(lane); }));
    });
}

void act_on_strand(trial& run, std::size_t lanes)
{
    asio::io_context io;
    const act::proactor loop{asio::make_strand(io)};
    run_lanes(io, run, lanes, [&](numbered_window& window, std::size_t /*lane*/) {
        asio::post(loop.get_executor(), [&] { chain_tickets(loop, window); });
    });
}

void asio_on_strand(trial& run, std::size_t lanes)
{
    asio::io_context io;
    const auto strand = asio::make_strand(io);
    run_lanes(io, run, lanes,
              [&](numbered_window& window, std::size_t /*lane*/) { chain_posts(strand, window); });
}

} // namespace bench::dispatch
