#pragma once

#include <act/core/issuer.hpp>

#include <atomic>
#include <memory>

namespace act::detail {

/// Lets any thread have a callback run in a turn. Notifications before it runs are merged.
class wake_up_event : private task {
public:
    wake_up_event(const issuer& loop, unique_function<void()> callback);

    /// Any thread. It does nothing once the proactor is gone.
    void notify() noexcept;

    /// Loop only. Call it before destruction, once no thread can notify it any more.
    void cancel() noexcept;

private:
    static void run(dispatcher& loop, task& self);
    static const task_ops event_ops;

    std::shared_ptr<dispatcher> loop_;
    unique_function<void()> callback_;
    std::atomic<bool> is_set_ = false;
};

} // namespace act::detail
