// For threads that block until a loop has something for them.
#pragma once

#include <act/proactor/initiator.hpp>

#include <condition_variable>
#include <mutex>
#include <system_error>

namespace act::detail {

/// An error if blocking this thread could stop `loop`. The loop's executor must be alive.
[[nodiscard]] act::error check_may_block(const initiator& loop) noexcept;

/// False if `deadline` came first.
template <class Condition>
bool wait_until(std::condition_variable& changed, std::unique_lock<std::mutex>& held,
                time_point deadline, Condition done)
{
    if (deadline != time_point::max()) {
        return changed.wait_until(held, deadline, done);
    }
    changed.wait(held, done);
    return true;
}

} // namespace act::detail
