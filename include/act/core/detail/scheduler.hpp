#pragma once

#include <act/core/detail/deadline_queue.hpp>
#include <act/core/driver.hpp>

#include <atomic>
#include <cstdint>
#include <span>

namespace act::detail {

class scheduler;

/// The scheduler whose turn this thread is in. A ticket that finds its own here needs no atomics.
[[gnu::visibility("default")]] inline constinit thread_local const scheduler* current_scheduler =
    nullptr;

/// Identifies this thread, in every shared library alike.
[[nodiscard]] inline const void* this_thread() noexcept
{
    return __builtin_thread_pointer();
}

/// Queues tasks for a loop's turns, and asks the driver for those turns. Once it is closed the
/// driver may be gone, and is not called again.
///
/// Members belong to the loop's thread, except where a comment says "any thread".
class scheduler {
public:
    explicit scheduler(driver& outside) : driver_{outside}, deadlines_{outside} {}

    // Any thread.
    [[nodiscard]] bool in_turn() const noexcept { return current_scheduler == this; }
    [[nodiscard]] bool is_closed() const noexcept
    {
        return closed_.load(std::memory_order_relaxed);
    }

    [[nodiscard]] bool is_shut_down() const noexcept
    {
        return shut_down_.load(std::memory_order_relaxed);
    }

    /// Whether this thread is in a turn, however deeply another loop is nested in it.
    [[nodiscard]] bool turn_is_on_this_thread() const noexcept
    {
        return turn_thread_.load(std::memory_order_relaxed) == this_thread();
    }

    /// Stops the program if this thread is not the loop's, before it can do harm.
    void check_thread() const noexcept
    {
        if (!in_turn()) [[unlikely]] {
            check_thread_outside_turn();
        }
    }

    /// For the driver, on any thread: it need not be asked about this thread again.
    void trust(const void* thread) noexcept
    {
        trusted_thread_.store(thread, std::memory_order_relaxed);
    }

    /// Null once the scheduler is closed.
    [[nodiscard]] driver* driver_if_open() const noexcept { return closed_ ? nullptr : &driver_; }

    [[nodiscard]] time_point now() const noexcept
    {
        return closed_ ? deadlines_.last_reading() : driver_.now();
    }

    void fill_random(std::span<std::byte> bytes) const
    {
        closed_ ? fill_from_system(bytes) : driver_.fill_random(bytes);
    }

    [[nodiscard]] std::uint64_t random_bits() const
    {
        std::uint64_t bits = 0;
        fill_random(std::as_writable_bytes(std::span{&bits, 1}));
        return bits;
    }

    [[nodiscard]] deadline_queue& deadlines() noexcept { return deadlines_; }

    void request_turn() noexcept
    {
        if (!in_turn() && !turn_requested_ && !closed_) {
            turn_requested_ = true;
            driver_.wake();
        }
    }

    /// For the driver, when it acts on a wake.
    void forget_turn_request() noexcept { turn_requested_ = false; }

    /// Has the turn clear stale scopes and pass on cancellations, once the running task returns.
    void request_clean_up() noexcept { needs_clean_up_ = true; }

    /// `run_soon` for a caller that has checked the thread, and sees to it that a turn follows.
    void push_ready(task& work) noexcept { ready_.push_back(work); }

    void run_soon(task& work) noexcept;
    void run_at(task& work, time_point when) noexcept;
    void run_at_end_of_turn(task& work) noexcept;
    void run_at_shutdown(task& work) noexcept;
    void run_at_close(task& work) noexcept { at_close_.push_back(work); }

protected:
    void push_ready(task_list& work) noexcept { ready_.append(work); }
    /// Runs `work` right after the running task, ahead of those that are ready.
    void push_urgent(task& work) noexcept
    {
        urgent_.push_back(work);
        request_clean_up();
    }
    [[nodiscard]] bool has_ready_tasks() const noexcept;
    [[nodiscard]] task_list& at_shutdown() noexcept { return at_shutdown_; }
    [[nodiscard]] task_list& at_close() noexcept { return at_close_; }

    void mark_shut_down() noexcept { shut_down_ = true; }
    /// Forgets every task but those that wait for the close.
    void mark_closed() noexcept;

private:
    friend class turn;

    /// Marks this thread as in a turn. Gives the scheduler whose turn this one is nested in.
    [[nodiscard]] const scheduler* enter_turn() noexcept;
    void check_thread_outside_turn() const noexcept;
    void enqueue(task_list& queue, task& work) noexcept;

    // Other threads read these, so they stay off the cache line that every operation writes.
    driver& driver_;
    std::atomic<bool> closed_ = false;
    std::atomic<bool> shut_down_ = false;
    bool turn_requested_ = false;
    bool needs_clean_up_ = false;
    std::atomic<const void*> trusted_thread_ = nullptr;
    task_list at_shutdown_;
    task_list at_close_;
    task_list urgent_;

    alignas(64) task_list ready_;
    /// The tasks that were ready when the turn's current pass began.
    task_list running_;
    deadline_queue deadlines_;
    task_list end_of_turn_;
    task_list running_at_end_;
    std::atomic<const void*> turn_thread_ = nullptr;
};

} // namespace act::detail
