#include <act/core/demultiplexer.hpp>

#include "core/cancellation.hpp"

namespace act {

demultiplexer::demultiplexer(driver& outside, const limits& bounds)
    : issuer{std::make_shared<detail::dispatcher>(outside, bounds)}
{
}

bool demultiplexer::can_run_turn() const noexcept
{
    detail::dispatcher& loop = *state();
    if (loop.is_closed() || loop.turn_is_on_this_thread()) {
        return false;
    }
    loop.driver_if_open()
        ->check_thread(); // Even a trusted thread, so the driver knows who takes turns.
    return !loop.cancellation().is_notifying();
}

void demultiplexer::run_turn()
{
    detail::dispatcher& loop = *state();
    if (loop.turn_is_on_this_thread()) {
        detail::fatal("run_turn was called from a handler");
    }
    if (!loop.is_closed()) {
        loop.forget_turn_request();
        run_in_turn([&loop] { loop.deadlines().advance(); });
    }
}

} // namespace act
