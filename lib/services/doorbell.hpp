#pragma once

#include <act/core/issuer.hpp>

#include <atomic>
#include <memory>

namespace act::detail {

/// Lets any thread have a callback run in a turn. Rings that come before it runs are merged.
class doorbell : private task {
public:
    doorbell(const issuer& loop, unique_function<void()> callback);

    /// Any thread. It does nothing once the proactor is gone.
    void ring() noexcept;

    /// Loop only. Call it before destruction, once no thread can ring any more.
    void silence() noexcept;

private:
    static void run(dispatcher& loop, task& self);
    static const task_ops doorbell_ops;

    std::shared_ptr<dispatcher> loop_;
    unique_function<void()> callback_;
    std::atomic<bool> ringing_ = false;
};

} // namespace act::detail
