#include <act/sim/world.hpp>

#include "proactor/driver_factory.hpp"
#include "sim/checks.hpp"
#include "sim/virtual_driver.hpp"

#include <algorithm>

namespace act::sim {

world::world(std::uint64_t seed, const world_options& chosen) : random_{seed}, trace_ids_{~seed}
{
    detail::check_finite("lateness", chosen.lateness);
    asio::execution_context& context = io_;
    asio::use_service<act::detail::driver_factory>(context).make =
        [this, lateness = chosen.lateness](const asio::any_io_executor& executor) {
            return std::make_shared<detail::virtual_driver>(executor, timeline_, random_,
                                                            trace_ids_, lateness, lease());
        };
}

world::~world()
{
    timeline_.close(); // Events may hold executors.
}

world::users::~users()
{
    if (lease.use_count() != 1) {
        act::detail::fatal("a sim::world was destroyed before something that was made on it: "
                           "declare the world first");
    }
}

void world::after(timeout delay, act::detail::unique_function<void()> action)
{
    timeline_.add(delay.after(now()), std::move(action));
}

void world::run()
{
    run_for(timeout::never());
}

void world::run_for(timeout length)
{
    const time_point end = length.after(now());
    while (step(end)) {
    }
    if (end != time_point::max()) {
        timeline_.move_to(end);
    }
}

bool world::run_until(const std::function<bool()>& done, timeout max_wait)
{
    const time_point end = max_wait.after(now());
    while (!done()) {
        if (!step(end)) {
            return false;
        }
    }
    return true;
}

bool world::step(time_point limit)
{
    if (now() > limit) { // A handler has spent the time.
        return false;
    }
    // Time moves on by 1 ms after this many steps at one instant. Otherwise no deadline could end
    // work that keeps restarting itself.
    constexpr unsigned steps_in_a_millisecond = 4096;
    busy_steps_ = std::exchange(busy_since_, now()) == now() ? busy_steps_ + 1 : 0;
    if (busy_steps_ == steps_in_a_millisecond) {
        busy_steps_ = 0;
        if (now() >= limit) {
            return false;
        }
        timeline_.move_to(std::min(limit, now() + std::chrono::milliseconds{1}));
    }
    // Events that are now overdue come first, since the io_context may never be idle.
    if (timeline_.run_next(now() - clock::duration{1})) {
        return true;
    }
    io_.restart();
    return io_.poll_one() != 0 || timeline_.run_next(limit);
}

} // namespace act::sim
