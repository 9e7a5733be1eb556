// libuv does less: it reads the clock once a turn, and a timer that is reset calls no handler.

#include "timers/contenders.hpp"

#include "harness/libuv_loop.hpp"
#include "harness/numbered_window.hpp"

#include <vector>

namespace bench::timers {
namespace {

struct libuv_timers {
    explicit libuv_timers(std::size_t count) : handles(count)
    {
        for (uv_timer_t& each : handles) {
            uv_timer_init(loop.get(), &each);
        }
    }

    ~libuv_timers()
    {
        for (uv_timer_t& each : handles) {
            uv_close(reinterpret_cast<uv_handle_t*>(&each), nullptr);
        }
        loop.run();
    }

    libuv_loop loop;
    std::vector<uv_timer_t> handles;
};

void keep_firing(uv_timer_t* timer)
{
    static_cast<numbered_window*>(timer->data)->start();
    const auto on_fired = [](uv_timer_t* fired) {
        if (static_cast<numbered_window*>(fired->data)->finish()) {
            keep_firing(fired);
        }
    };
    uv_timer_start(timer, on_fired, soon.count(), 0);
}

} // namespace

void libuv_firing(trial& run, std::size_t count)
{
    numbered_window waits{run, count};
    libuv_timers timers{count};
    for (uv_timer_t& each : timers.handles) {
        each.data = &waits;
        keep_firing(&each);
    }
    timers.loop.run();
    waits.check_drained();
}

void libuv_resetting(trial& run, std::size_t count)
{
    libuv_timers timers{count};
    const auto reset = [&](std::size_t index) {
        uv_timer_start(
            &timers.handles[index], [](uv_timer_t*) { fail("a timer fired early"); },
            distant.count(), 0);
    };
    reset_in_turn(run, count, reset, [&] { uv_run(timers.loop.get(), UV_RUN_NOWAIT); });
}

} // namespace bench::timers
