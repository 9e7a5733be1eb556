#include <act/core/demultiplexer.hpp>

namespace act {

demultiplexer::demultiplexer(driver& outside, const limits& bounds)
    : issuer{std::make_shared<detail::dispatcher>(outside, bounds)}
{
}

demultiplexer::~demultiplexer()
{
    state()->close();
}

void demultiplexer::run_turn()
{
    const std::shared_ptr<detail::dispatcher> loop = state(); // A handler may destroy *this.
    if (loop->turn_is_on_this_thread()) {
        detail::fatal("run_turn was called from a handler");
    }
    loop->forget_turn_request();
    detail::dispatcher::turn turn{*loop};
    turn.read_clock();
    turn.dispatch();
}

std::optional<time_point> demultiplexer::next_deadline() noexcept
{
    return state()->next_deadline();
}

} // namespace act
