#include <act/topic/detail/waiting_line.hpp>

#include "proactor/waiting.hpp"
#include "topic/polling.hpp"

#include <algorithm>
#include <condition_variable>
#include <thread>

namespace act::detail {

/// A thread that blocks.
class waiting_line::sleeper final : public waiter {
public:
    explicit sleeper(unique_function<errc()> to_make) noexcept : make_{std::move(to_make)} {}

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
class waiting_line::withdrawal {
public:
    withdrawal(std::shared_ptr<waiting_line> line, std::shared_ptr<waiter> waiting) noexcept
        : line_{std::move(line)}, waiting_{std::move(waiting)}
    {
    }

    withdrawal(withdrawal&&) noexcept = default;
    ~withdrawal() { (*this)(); }

    void operator()() noexcept
    {
        if (const std::shared_ptr<waiting_line> line = std::move(line_)) {
            line->withdraw(*waiting_, errc::cancelled);
        }
    }

private:
    std::shared_ptr<waiting_line> line_;
    std::shared_ptr<waiter> waiting_;
};

// The lock is held for nanoseconds, and sleeping on it costs microseconds.
void waiting_line::contend(lock& held)
{
    for (int tries = 0; tries < 16; ++tries) {
        std::this_thread::yield();
        if (held.try_lock()) {
            return;
        }
    }
    held.lock();
}

act::error waiting_line::block(unique_function<errc()> attempt, timeout patience)
{
    time_point now = clock::now();
    const time_point deadline = patience.after(now);
    const time_point poll_end = std::min(deadline, now + poll_limit);
    while (now < poll_end && !is_occupied()) {
        for (const time_point next_look = now + poll_interval; now < next_look;) {
            std::this_thread::yield(); // Whoever can make room may be waiting for this core.
            now = clock::now();
        }
        if (const errc outcome = try_now(attempt); outcome != errc::overloaded) {
            return code_of(outcome);
        }
    }
    const auto waiting = std::make_shared<sleeper>(std::move(attempt));
    join(waiting);
    if (!waiting->sleep_until(deadline)) {
        withdraw(*waiting, errc::timed_out);
        waiting->sleep_until(time_point::max()); // Its attempt may have succeeded just now.
    }
    return waiting->outcome;
}

void waiting_line::join(const std::shared_ptr<waiter>& added, any_ticket& work)
{
    work.hold(); // An attempt that races with a cancel, and wins, is reported as done.
    work.on_cancel(withdrawal{shared_from_this(), added});
    join(added);
}

void waiting_line::join(const std::shared_ptr<waiter>& added)
{
    lock held = acquire();
    added->place = waiters_.insert(waiters_.end(), added);
    serve(std::move(held));
}

void waiting_line::withdraw(waiter& leaving, errc reason) noexcept
{
    lock held = acquire();
    if (!leaving.place) {
        return;
    }
    waiters_.erase(*std::exchange(leaving.place, std::nullopt));
    leaving.outcome = reason;
    serve(std::move(held));
    leaving.finish();
}

void waiting_line::serve(lock held) noexcept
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
    occupied_.store(!waiters_.empty(), std::memory_order_relaxed);
    held.unlock();
    for (const std::shared_ptr<waiter>& each : served) {
        each->finish();
    }
}

} // namespace act::detail
