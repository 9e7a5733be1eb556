#pragma once

#include <act/core/detail/task.hpp>
#include <act/core/driver.hpp>

#include <atomic>
#include <mutex>

namespace act::detail {

/// Carries tasks from outside a turn, on any thread, to the loop.
///
/// Adding to a batch is one compare-and-swap. Only the first of a batch takes the lock and wakes
/// the driver; the lock keeps `close` waiting meanwhile, so the driver cannot die under it.
class inbox {
public:
    using lock = std::unique_lock<std::mutex>;

    explicit inbox(driver& to_wake) noexcept : driver_{to_wake} {}

    /// False if the inbox is empty or closed. After true, the inbox may already be destroyed.
    [[nodiscard]] bool try_join_batch(task& message) noexcept
    {
        task* top = top_.load(std::memory_order_relaxed);
        while (top != nullptr) {
            message.next_in_stack = top;
            if (top_.compare_exchange_weak(top, &message, std::memory_order_release,
                                           std::memory_order_relaxed)) {
                return true;
            }
        }
        return false;
    }

    [[nodiscard]] lock acquire() { return lock{mutex_}; }

    [[nodiscard]] bool is_closed(const lock& /*held*/) const noexcept { return closed_; }

    /// The inbox must be open.
    void push(const lock& held, task& message) noexcept;

    [[nodiscard]] bool empty() const noexcept
    {
        return top_.load(std::memory_order_relaxed) == nullptr;
    }

    /// Everything pushed so far, newest first, linked by `next_in_stack`.
    [[nodiscard]] task* take() noexcept
    {
        return top_.exchange(nullptr, std::memory_order_acquire);
    }

    /// Takes what is left. The inbox then stays empty, so every sender comes to the lock.
    [[nodiscard]] task* close() noexcept;

private:
    driver& driver_;
    // Other threads write here, so it stays off the loop's own cache lines.
    alignas(64) std::atomic<task*> top_ = nullptr;
    std::mutex mutex_;
    bool closed_ = false;
};

} // namespace act::detail
