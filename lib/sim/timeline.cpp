#include <act/sim/detail/timeline.hpp>

#include <algorithm>
#include <utility>

namespace act::sim::detail {

timeline::place timeline::add(time_point when, action what)
{
    const place added{std::max(when, now_), added_++};
    if (!closed_) {
        events_.emplace(added, std::move(what));
    }
    return added;
}

// An event leaves the map before it is run or destroyed, since either may add or remove others.
void timeline::remove(std::optional<place>& added) noexcept
{
    if (const std::optional<place> removed = std::exchange(added, std::nullopt)) {
        static_cast<void>(events_.extract(*removed));
    }
}

bool timeline::run_next(time_point limit)
{
    const time_point next = events_.empty() ? time_point::max() : events_.begin()->first.when;
    if (next > limit || next == time_point::max()) {
        return false;
    }
    move_to(next);
    events_.extract(events_.begin()).mapped()();
    return true;
}

void timeline::move_to(time_point when) noexcept
{
    now_ = std::max(now_, when);
}

void timeline::close() noexcept
{
    closed_ = true;
    while (!events_.empty()) {
        static_cast<void>(events_.extract(events_.begin()));
    }
}

} // namespace act::sim::detail
