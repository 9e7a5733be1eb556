#pragma once

#include "core/wake_up_event.hpp"
#include "services/job_lanes.hpp"

#include <act/core/timeout.hpp>
#include <act/services/detail/job.hpp>

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>

namespace act::detail {

class job_queue;

/// The threads of a pool, and the queue that they share.
///
/// A thread takes one job at a time, so a long job holds back no other. A thread with no job is in
/// one of three states:
///
///  - It polls for a moment, which spares the next hand-over a system call. Only one does.
///  - It stands by while jobs are so short that a second thread would only fight for the queue, and
///    steps in as soon as the queue slows down. Only one does.
///  - It sleeps until it is woken.
///
/// A thread answers its job's ticket itself, unless the queue is long. The loop would then be woken
/// for every few results, on a core that a busy thread needs. So results are then batched until
/// half of the queue is done, or the loop next hands over jobs, and the loop answers them.
class worker_threads : public std::enable_shared_from_this<worker_threads> {
public:
    struct backlog {
        std::size_t waiting;
        /// The loop must call `exchange_jobs` again soon, in case the next jobs are long ones.
        bool batching;
    };

    /// `fetch` runs on the loop when a batch of results is ready, and must call `exchange_jobs`.
    worker_threads(const issuer& loop, unique_function<void()> fetch)
        : loop_{loop}, wake_loop_{loop, std::move(fetch)}
    {
    }
    ~worker_threads() { recycle(recyclable_); }

    void start(std::size_t threads);

    /// Loop only. Jobs live here, because a thread can outlast its pool by the end of one job.
    [[nodiscard]] block_pool& memory() noexcept { return memory_; }
    void recycle(list<job>& recyclable) noexcept;

    /// Queues `batch`, which has `count` jobs for `peer`, and answers the results that were
    /// batched.
    backlog exchange_jobs(list<job>& batch, std::size_t count, const void* peer) noexcept;

    /// Takes `target` out of the queue if it is still there, and otherwise asks it to stop.
    [[nodiscard]] bool withdraw(job& target) noexcept;

    /// Stops the running jobs and waits for the threads. Takes out the queued jobs.
    void join(list<job>& unstarted) noexcept;

    /// Loop only. `fetch` is not called afterwards, unless a thread asks for it again.
    void cancel_wake_up() noexcept { wake_loop_.cancel(); }

    /// On a thread that runs jobs for a live loop: has that loop destroy `owner`. Otherwise false.
    [[nodiscard]] bool defer_destruction(job_queue& owner) noexcept;
    [[nodiscard]] bool is_destruction_deferred() const noexcept { return to_destroy_ != nullptr; }
    /// The proactor is being destroyed. Gives the queue that it was to destroy, if any.
    [[nodiscard]] job_queue* detach_loop() noexcept;

private:
    using lock = std::unique_lock<std::mutex>;

    struct worker {
        /// Reused for each job, until `withdraw` moves it out to request a stop.
        std::stop_source stop{std::nostopstate};
        std::stop_token stop_token;
        std::thread thread;
    };

    void work(worker& self) noexcept;
    void run_next(worker& self, lock& held) noexcept;
    void add_result(job& done, lock& held) noexcept;
    void answer_after_close(lock& held) noexcept;
    void wait_for_jobs(lock& held) noexcept;
    void stand_by(lock& held) noexcept;
    void sleep(lock& held) noexcept;
    void unlock_and_wake_one(lock& held) noexcept;

    issuer loop_;
    wake_up_event wake_loop_;
    alignas(64) block_pool memory_;

    alignas(64) std::mutex mutex_;
    list<job> results_;
    list<job> recyclable_;
    std::size_t waiting_ = 0;
    std::size_t result_count_ = 0;
    std::uint64_t taken_ = 0;
    std::size_t active_ = 0; ///< Threads that neither sleep nor stand by.
    std::size_t sleeping_ = 0;
    bool waking_ = false; ///< A sleeping thread was notified, and has not yet run.
    bool polling_ = false;
    bool standing_by_ = false;
    bool stopping_ = false;
    bool loop_notified_ = false;
    bool loop_closed_ = false;
    std::atomic<job_queue*> to_destroy_ = nullptr;
    /// Changed under the lock.
    std::atomic<bool> batching_ = false;
    job_lanes queue_;

    std::condition_variable work_available_;
    std::deque<worker> workers_;
    /// Polled without the lock, so it has a cache line to itself.
    alignas(64) std::atomic<std::uint64_t> batches_ = 0;
};

} // namespace act::detail
