#include <act/topic/detail/wait_queue.hpp>

#include "proactor/waiting.hpp"

#include <condition_variable>
#include <thread>

namespace act::detail {

class wait_queue::blocked_thread final : public waiter {
public:
    explicit blocked_thread(unique_function<errc()> to_make) noexcept : make_{std::move(to_make)} {}

    errc attempt() override { return make_(); }

    void finish() noexcept override
    {
        {
            const std::scoped_lock held{mutex_};
            finished_ = true;
        }
        changed_.notify_one();
    }

    bool sleep_until(time_point deadline)
    {
        std::unique_lock held{mutex_};
        return wait_until(changed_, held, deadline, [this] { return finished_; });
    }

private:
    unique_function<errc()> make_;
    std::mutex mutex_;
    std::condition_variable changed_;
    bool finished_ = false;
};

/// The cancel hook of a ticket that waits. A proactor that dies destroys its hooks uncalled, so the
/// destructor withdraws too.
class wait_queue::withdrawal {
public:
    withdrawal(std::shared_ptr<wait_queue> queue, std::shared_ptr<waiter> waiting) noexcept
        : queue_{std::move(queue)}, waiting_{std::move(waiting)}
    {
    }

    withdrawal(withdrawal&&) noexcept = default;
    ~withdrawal() { (*this)(); }

    void operator()() noexcept
    {
        if (const std::shared_ptr<wait_queue> queue = std::move(queue_)) {
            queue->withdraw(*waiting_, errc::cancelled);
        }
    }

private:
    std::shared_ptr<wait_queue> queue_;
    std::shared_ptr<waiter> waiting_;
};

// The lock is held for nanoseconds, and sleeping on it costs microseconds.
void wait_queue::lock_after_yielding(lock& held)
{
    for (int tries = 0; tries < 16; ++tries) {
        std::this_thread::yield();
        if (held.try_lock()) {
            return;
        }
    }
    held.lock();
}

act::error wait_queue::block(unique_function<errc()> attempt, timeout max_wait)
{
    const time_point deadline = max_wait.after(clock::now());
    errc outcome = errc::overloaded;
    // Polling cannot overtake those who already wait, so it ends when there are any.
    poll_until(deadline, poller::shared_memory_interval,
               [&] { return has_waiters() || (outcome = try_now(attempt)) != errc::overloaded; });
    if (outcome != errc::overloaded) {
        return code_of(outcome);
    }
    const auto waiting = std::make_shared<blocked_thread>(std::move(attempt));
    enqueue(waiting);
    if (!waiting->sleep_until(deadline)) {
        withdraw(*waiting, errc::timed_out);
        waiting->sleep_until(time_point::max()); // Its attempt may have succeeded just now.
    }
    return waiting->outcome;
}

void wait_queue::enqueue(const std::shared_ptr<waiter>& added, any_ticket& work)
{
    work.hold(); // An attempt that races with a cancel, and wins, is reported as done.
    work.on_cancel(withdrawal{shared_from_this(), added});
    enqueue(added);
}

void wait_queue::enqueue(const std::shared_ptr<waiter>& added)
{
    lock held = acquire();
    added->place = waiters_.insert(waiters_.end(), added);
    retry_waiters(std::move(held));
}

void wait_queue::withdraw(waiter& leaving, errc reason) noexcept
{
    lock held = acquire();
    if (!leaving.place) {
        return;
    }
    waiters_.erase(*std::exchange(leaving.place, std::nullopt));
    leaving.outcome = reason;
    retry_waiters(std::move(held));
    leaving.finish();
}

void wait_queue::retry_waiters(lock held) noexcept
{
    waiters served;
    while (!waiters_.empty()) {
        waiter& first = *waiters_.front();
        try {
            const errc outcome = first.attempt();
            if (outcome == errc::overloaded) {
                break;
            }
            first.outcome = code_of(outcome);
        } catch (...) {
            first.outcome = to_error(std::current_exception());
        }
        first.place.reset();
        served.splice(served.end(), waiters_, waiters_.begin());
    }
    has_waiters_.store(!waiters_.empty(), std::memory_order_relaxed);
    held.unlock();
    for (const std::shared_ptr<waiter>& each : served) {
        each->finish();
    }
}

} // namespace act::detail
