#pragma once

#include "inspect/snapshot_reader.hpp"

#include <act/core/alarm.hpp>

#include <memory>

namespace act::detail {

/// Reports each operation once, when it reaches an age. Its alarm is set only while an operation
/// that is yet to be reported may be pending, so it never keeps a loop running.
class watchdog : public std::enable_shared_from_this<watchdog> {
public:
    watchdog(snapshot_reader operations, timeout age,
             unique_function<void(const pending_list&)> report);

    void on_start(time_point started) noexcept
    {
        if (!alarm_.is_set()) {
            schedule(started);
        }
    }

    void on_idle() noexcept { alarm_.cancel(); }

private:
    [[nodiscard]] bool was_reported(time_point started) const noexcept;
    void schedule(time_point started) noexcept;
    void schedule_for_unreported();
    void check();

    snapshot_reader operations_;
    timeout age_;
    unique_function<void(const pending_list&)> report_;
    time_point last_check_ = time_point::min();
    alarm alarm_;
};

} // namespace act::detail
