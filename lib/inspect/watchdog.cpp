#include "inspect/watchdog.hpp"

#include "core/tracer.hpp"

#include <algorithm>

namespace act::detail {

watchdog::watchdog(snapshot_reader operations, timeout age,
                   unique_function<void(const pending_list&)> report)
    : operations_{std::move(operations)},
      // At least one tick, or an operation that starts at the time of a check would count as
      // reported.
      age_{std::max(age.duration(), clock::duration{1})},
      report_{std::move(report)},
      alarm_{operations_.loop(), [this] { check(); }}
{
    tracer::of(operations_.loop()).observe_earlier_endings();
    schedule_for_unreported();
}

bool watchdog::was_reported(time_point started) const noexcept
{
    return age_.after(started) <= last_check_;
}

// A check walks all that is pending, so checks are spaced out.
void watchdog::schedule(time_point started) noexcept
{
    alarm_.at(std::max(age_.after(started), timeout{age_.duration() / 4}.after(last_check_)));
}

void watchdog::schedule_for_unreported()
{
    if (const auto next = operations_.earliest_start(
            [this](time_point started) { return !was_reported(started); })) {
        schedule(*next);
    }
}

void watchdog::check()
{
    const auto keep = shared_from_this(); // `report_` may destroy the inspector.
    const time_point now = operations_.loop().now();
    const pending_list overdue = operations_.list(
        now,
        [&](time_point started) { return age_.after(started) <= now && !was_reported(started); },
        pending_query{}.limit);
    last_check_ = now;
    schedule_for_unreported();
    if (overdue.total != 0) {
        report_(overdue);
    }
}

} // namespace act::detail
