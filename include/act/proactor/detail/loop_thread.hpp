#pragma once

#include <act/core/detail/dispatcher.hpp>

#include <asio/any_io_executor.hpp>

#include <atomic>
#include <memory>
#include <mutex>

namespace act::detail {

struct context_run;

/// Knows which thread may use a loop: one that is running its executor or, while nothing runs its
/// context, any one. So a program may set a loop up, run it on another thread, and tidy up after.
class loop_thread {
public:
    /// While it is held, the loop begins no turn on another thread.
    using claim = std::unique_lock<std::recursive_mutex>;

    explicit loop_thread(const asio::any_io_executor& executor);

    /// Any thread. False if this one may not use `loop` now. `held` may be locked on return.
    [[nodiscard]] bool try_enter(dispatcher& loop, claim& held) noexcept;

    /// Any thread. Whether this one is running the loop's context, in its strand or not.
    [[nodiscard]] bool runs_context() const noexcept;

private:
    using thread_test = bool (*)(const asio::any_io_executor&) noexcept;

    template <class Executor>
    bool recognise() noexcept;

    const asio::any_io_executor& executor_;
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
