// For threads that block until a loop has something for them.
#pragma once

#include <act/core/detail/poller.hpp>
#include <act/proactor/initiator.hpp>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace act::detail {

/// An error if blocking this thread could stop `loop`. The loop's executor must be alive.
[[nodiscard]] act::error check_may_block(const initiator& loop) noexcept;

/// Asks `done()` once in each `interval`, for a poller's period. False if that ends, or `deadline`
/// comes, and the thread should sleep.
template <class Condition>
bool poll_until(time_point deadline, clock::duration interval, Condition done)
{
    time_point now = clock::now();
    poller period;
    period.start(now, std::min<clock::duration>(poller::default_length, deadline - now));
    while (period.keep_polling(now)) {
        const time_point next_look = now + interval;
        do {
            std::this_thread::yield(); // The thread that is waited for may need this core.
            now = clock::now();
        } while (now < next_look);
        if (done()) {
            return true;
        }
    }
    return false;
}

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
