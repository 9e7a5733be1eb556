#include "timers/contenders.hpp"

#include "harness/numbered_window.hpp"

#include <act/act.hpp>

#include <vector>

namespace bench::timers {
namespace {

struct act_timers {
    void keep_firing(numbered_window& waits)
    {
        waits.start();
        service.async_wait(soon, loop.by_index([this, &waits](act::event<void> done) {
            check(done.error);
            if (waits.finish()) {
                keep_firing(waits);
            }
        }));
    }

    asio::io_context io;
    act::proactor loop{io};
    act::timer_service service{loop};
};

} // namespace

void act_firing(trial& run, std::size_t count)
{
    numbered_window waits{run, count};
    act_timers timers;
    for (std::size_t n = 0; n < count; ++n) {
        timers.keep_firing(waits);
    }
    timers.io.run();
    waits.check_drained();
}

void act_resetting(trial& run, std::size_t count)
{
    act_timers timers;
    std::vector<act::token> tokens(count);
    const auto reset = [&](std::size_t index) {
        timers.loop.cancel(tokens[index]);
        tokens[index] =
            timers.service.async_wait(distant, timers.loop.by_index([](act::event<void> done) {
                check(static_cast<bool>(done.error), "a timer fired early");
            }));
    };
    reset_in_turn(run, count, reset, [&] { timers.io.poll(); });
}

} // namespace bench::timers
