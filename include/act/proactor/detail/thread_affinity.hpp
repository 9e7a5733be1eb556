#pragma once

#include <act/asio.hpp>
#include <act/core/detail/dispatcher.hpp>

#include ACT_ASIO_HEADER(any_io_executor.hpp)

#include <atomic>
#include <memory>
#include <mutex>

namespace act::detail {

struct context_run;

/// Knows which thread may use a loop: the one that made it, until it first runs; one that is
/// running its executor; and, while nothing runs its context, any one. So a program may set a loop
/// up, run it on another thread, and tidy up after.
class thread_affinity {
public:
    /// While it is held, the loop begins no turn on another thread.
    using claim = std::unique_lock<std::recursive_mutex>;

    explicit thread_affinity(const asio::any_io_executor& executor);

    /// Any thread. False if another is known to be running the loop.
    [[nodiscard]] bool may_use(dispatcher& loop) noexcept;

    /// Any thread. False unless no other can be running the loop, for as long as `held` lasts.
    [[nodiscard]] bool may_start_here(dispatcher& loop, claim& held) noexcept;

    /// Any thread. Whether this one is running the loop's context, in its strand or not.
    [[nodiscard]] bool runs_context() const noexcept;

private:
    using thread_test = bool (*)(const asio::any_io_executor&) noexcept;

    template <class Executor>
    bool recognise() noexcept;

    /// Notes this thread as the loop's, if it is running the executor.
    [[nodiscard]] bool enter(dispatcher& loop) noexcept;
    [[nodiscard]] bool context_has_idle_thread() const noexcept;
    /// Under the lock.
    [[nodiscard]] bool is_being_set_up_here() const noexcept;
    [[nodiscard]] bool runs_elsewhere() const noexcept;

    const asio::any_io_executor& executor_;
    const void* const maker_ = this_thread();
    /// Null for an executor of a type that is not known here, where any thread is let in.
    thread_test runs_executor_ = nullptr;
    bool is_strand_ = false;

    std::recursive_mutex mutex_;
    /// The latest to enter. The address is kept apart, to be compared with no lock.
    std::weak_ptr<const context_run> run_;
    std::atomic<const context_run*> run_address_ = nullptr;
    const void* run_thread_ = nullptr;
};

} // namespace act::detail
