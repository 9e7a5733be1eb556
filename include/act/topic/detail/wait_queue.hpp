#pragma once

#include <act/core/ticket.hpp>

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace act::detail {

/// Locks a limited resource, which is room in a topic or blocks in a pool, and queues its waiters.
///
/// An attempt runs under the lock. It answers `errc::overloaded` to wait, and `errc{}` for success.
/// Whoever makes room runs the attempts that wait, so nobody overtakes them. Any thread.
class wait_queue : public std::enable_shared_from_this<wait_queue> {
public:
    using lock = std::unique_lock<std::mutex>;

    [[nodiscard]] lock acquire()
    {
        lock held{mutex_, std::try_to_lock};
        if (!held) [[unlikely]] {
            lock_after_yielding(held);
        }
        return held;
    }

    /// Exact only under the lock.
    [[nodiscard]] bool has_waiters() const noexcept
    {
        return has_waiters_.load(std::memory_order_relaxed);
    }

    template <class Attempt>
    [[nodiscard]] errc try_now(Attempt&& attempt)
    {
        const lock held = acquire();
        return has_waiters() ? errc::overloaded : attempt();
    }

    /// Sleeps until `attempt` stops answering `errc::overloaded`, or gives `errc::timed_out`.
    [[nodiscard]] act::error block(unique_function<errc()> attempt, timeout max_wait);

    /// On the ticket's loop. Ends `work` with the first other answer of `attempt(result)`.
    template <class T, class Attempt>
    void await(ticket<T> work, Attempt attempt)
    {
        stored_value<T> result{};
        const errc outcome = try_now([&] { return attempt(result); });
        if (outcome != errc::overloaded) {
            std::move(work).fail(code_of(outcome), std::move(result));
            return;
        }
        auto added =
            std::make_shared<ticket_waiter<T, Attempt>>(std::move(work), std::move(attempt));
        enqueue(added, added->work);
    }

    /// Runs the waiting attempts until one must wait again. It does not touch this object once it
    /// has unlocked.
    void retry_waiters(lock held) noexcept;

    [[nodiscard]] static act::error code_of(errc outcome) noexcept
    {
        return outcome == errc{} ? act::error{} : outcome;
    }

private:
    struct waiter;
    class blocked_thread;
    class withdrawal;
    using waiters = std::list<std::shared_ptr<waiter>>;

    struct waiter {
        virtual ~waiter() = default;
        virtual errc attempt() = 0;
        /// Called without the lock, since dropping an unwanted loan takes that lock.
        virtual void finish() noexcept = 0;

        std::optional<waiters::iterator> place;
        act::error outcome;
    };

    template <class T, class Attempt>
    struct ticket_waiter final : waiter {
        ticket_waiter(ticket<T>&& waiting, Attempt&& to_make)
            : work{std::move(waiting)}, make(std::move(to_make))
        {
        }

        errc attempt() override { return make(result); }
        void finish() noexcept override { std::move(work).fail(outcome, std::move(result)); }

        ticket<T> work;
        Attempt make;
        stored_value<T> result{};
    };

    static void lock_after_yielding(lock& held);
    void enqueue(const std::shared_ptr<waiter>& added);
    void enqueue(const std::shared_ptr<waiter>& added, any_ticket& work);
    /// Finishes `leaving` with `reason`, unless it has been served.
    void withdraw(waiter& leaving, errc reason) noexcept;

    // Subscribers read this for each message, while publishers keep writing the lock.
    alignas(64) std::atomic<bool> has_waiters_ = false;
    waiters waiters_;
    alignas(64) std::mutex mutex_;
};

} // namespace act::detail
