#pragma once

#include <act/core/alarm.hpp>
#include <act/proactor/initiator.hpp>

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

namespace act::detail {

class queue_base;

/// What a queue's handlers share. When the last lets go of it, no more events can come.
struct queue_producer {
    queue_producer(std::shared_ptr<dispatcher> on, queue_base& to) noexcept
        : loop{std::move(on)}, queue{&to}
    {
    }

    queue_producer(const queue_producer&) = delete;
    queue_producer& operator=(const queue_producer&) = delete;
    ~queue_producer();

    std::shared_ptr<dispatcher> loop;
    /// Null once the queue is destroyed.
    queue_base* queue;
};

/// The part of a completion queue that does not depend on its events' type: locking, waiting and
/// back-pressure.
///
/// The loop stages events with no lock, and publishes them once, when its turn ends.
class queue_base : shutdown_signal::watcher {
public:
    queue_base(const queue_base&) = delete;
    queue_base& operator=(const queue_base&) = delete;

    /// Loop only. Consumers get `errc::shut_down` once they have taken every event of the
    /// operations that are pending. It cancels nothing.
    void close() noexcept { own_producer_.reset(); }

    /// How many events are ready to be taken. Any thread.
    [[nodiscard]] std::size_t size() const noexcept
    {
        return ready_count_.load(std::memory_order_relaxed);
    }

protected:
    using lock = std::unique_lock<std::mutex>;

    queue_base(const initiator& loop, std::size_t capacity);
    virtual ~queue_base() = default;

    /// The derived destructor calls this, while the events still exist.
    void detach() noexcept;

    [[nodiscard]] const initiator& loop() const noexcept { return loop_; }
    [[nodiscard]] std::shared_ptr<queue_producer> producer()
    {
        return own_producer_ ? own_producer_ : reopen();
    }

    void count_staged(token source, bool more)
    {
        if (staged_count_++ == 0) {
            publisher_.at_end_of_turn();
        }
        if (more && staged_count_ + size() >= capacity_) [[unlikely]] {
            pause(source);
        }
    }

    /// Locks the queue, and waits for an event. On success there is one.
    [[nodiscard]] act::error wait(lock& held, timeout max_wait);
    void count_taken(const lock& held, std::size_t count);

    void add_waiter(any_ticket waiter);

    /// Moves the staged events behind the ready ones. Under the lock.
    virtual void move_staged_to_ready() = 0;
    /// Completes `waiter` with the next event, or says why there is none.
    [[nodiscard]] virtual act::error complete_waiter(any_ticket& waiter) = 0;

private:
    friend queue_producer;

    [[nodiscard]] std::shared_ptr<queue_producer> reopen();
    void publish();
    void complete_waiters();
    void end();
    void loop_ending() noexcept override;

    void pause(token source);
    void resume_paused();
    [[nodiscard]] bool has_room() const noexcept { return size() <= capacity_ / 2; }

    // The loop's side.
    initiator loop_;
    std::size_t capacity_;
    std::size_t staged_count_ = 0;
    alarm publisher_;
    std::shared_ptr<queue_producer> own_producer_;
    std::vector<token> paused_;
    std::list<any_ticket> waiters_;

    // Written under the lock.
    std::mutex mutex_;
    std::condition_variable changed_;
    std::atomic<std::size_t> ready_count_ = 0;
    std::weak_ptr<queue_producer> producer_;
    std::size_t blocked_threads_ = 0;
    bool must_resume_ = false;
    bool ended_ = true;
};

} // namespace act::detail
