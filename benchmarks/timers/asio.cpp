#include "timers/contenders.hpp"

#include "harness/numbered_window.hpp"

#include <asio/io_context.hpp>
#include <asio/steady_timer.hpp>

#include <vector>

namespace bench::timers {
namespace {

std::vector<asio::steady_timer> make_asio_timers(asio::io_context& io, std::size_t count)
{
    std::vector<asio::steady_timer> made;
    made.reserve(count);
    while (made.size() < count) {
        made.emplace_back(io);
    }
    return made;
}

void keep_firing(asio::steady_timer& timer, numbered_window& waits)
{
    waits.start();
    timer.expires_after(soon);
    timer.async_wait([&timer, &waits](std::error_code error) {
        check(error);
        if (waits.finish()) {
            keep_firing(timer, waits);
        }
    });
}

} // namespace

void asio_firing(trial& run, std::size_t count)
{
    numbered_window waits{run, count};
    asio::io_context io;
    auto timers = make_asio_timers(io, count);
    for (asio::steady_timer& timer : timers) {
        keep_firing(timer, waits);
    }
    io.run();
    waits.check_drained();
}

void asio_resetting(trial& run, std::size_t count)
{
    asio::io_context io;
    auto timers = make_asio_timers(io, count);
    const auto reset = [&](std::size_t index) {
        timers[index].expires_after(distant);
        timers[index].async_wait(
            [](std::error_code error) { check(static_cast<bool>(error), "a timer fired early"); });
    };
    reset_in_turn(run, count, reset, [&] { io.poll(); });
}

} // namespace bench::timers
