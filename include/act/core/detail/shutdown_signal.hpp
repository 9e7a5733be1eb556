#pragma once

#include <act/core/detail/list.hpp>

#include <mutex>

namespace act::detail {

/// Tells threads that wait for a loop that it is shut down or destroyed, since it may never take
/// another turn. Any thread.
class shutdown_signal {
public:
    using lock = std::unique_lock<std::mutex>;

    class watcher : public list_node<watcher> {
    public:
        /// Called on the loop, under the lock: at shutdown, and again at destruction.
        virtual void loop_ending() noexcept = 0;

    protected:
        ~watcher() = default;
    };

    /// While this is held and the signal is not set, the loop and its executor stay alive.
    [[nodiscard]] lock acquire() { return lock{mutex_}; }

    [[nodiscard]] bool is_set(const lock& /*held*/) const noexcept { return set_; }

    void add(const lock& /*held*/, watcher& added) noexcept { watchers_.push_back(added); }

    void remove(watcher& removed) noexcept
    {
        const lock held = acquire();
        removed.unlink();
    }

    void notify_all() noexcept
    {
        const lock held = acquire();
        set_ = true;
        watchers_.for_each([](watcher& each) { each.loop_ending(); });
    }

private:
    std::mutex mutex_;
    list<watcher> watchers_;
    bool set_ = false;
};

} // namespace act::detail
