#pragma once

#include "services/doorbell.hpp"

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
/// for every few results, on a core that a busy thread needs. So results gather until half of the
/// queue is done, or the loop comes by, and the loop answers them.
class crew : public std::enable_shared_from_this<crew> {
public:
    struct backlog {
        std::size_t waiting;
        /// The loop must call `take_on` again soon, in case the next jobs are long ones.
        bool gathering;
    };

    /// `fetch` runs on the loop when results have gathered, and must call `take_on`.
    crew(const issuer& loop, unique_function<void()> fetch)
        : loop_{loop.state()}, bell_{loop, std::move(fetch)}
    {
    }
    ~crew() { recycle(spent_); }

    void hire(std::size_t threads);

    /// Loop only. Jobs live here, because a thread can outlast its pool by the end of one job.
    [[nodiscard]] block_pool& memory() noexcept { return memory_; }
    void recycle(list<job>& spent) noexcept;

    /// Queues `batch`, which has `count` jobs, and answers those that have gathered.
    backlog take_on(list<job>& batch, std::size_t count) noexcept;

    /// Takes `target` out of the queue if it is still there, and otherwise asks it to stop.
    [[nodiscard]] bool withdraw(job& target) noexcept;

    /// Stops the running jobs and waits for the threads. Takes out the queued jobs.
    void dismiss(list<job>& unstarted) noexcept;

    /// Loop only. `fetch` is not called afterwards, unless a thread asks for it again.
    void silence() noexcept { bell_.silence(); }

    /// On a thread that runs jobs for a live loop: has that loop destroy `owner`. Otherwise false.
    [[nodiscard]] bool leave_to_loop(job_queue& owner) noexcept;
    [[nodiscard]] bool is_left_to_loop() const noexcept { return left_to_loop_ != nullptr; }
    /// The proactor is being destroyed. Gives the queue that was left to it, if any.
    [[nodiscard]] job_queue* lose_loop() noexcept;

private:
    using lock = std::unique_lock<std::mutex>;

    struct worker {
        /// Serves job after job, until someone takes it away to request a stop.
        std::stop_source stop{std::nostopstate};
        std::stop_token stop_token;
        std::thread thread;
    };

    void work(worker& self) noexcept;
    void run_next(worker& self, lock& held) noexcept;
    void gather(job& done, lock& held) noexcept;
    void answer_orphans(lock& held) noexcept;
    void wait_for_jobs(lock& held) noexcept;
    void stand_by(lock& held) noexcept;
    void sleep(lock& held) noexcept;
    void unlock_and_recruit(lock& held) noexcept;

    std::shared_ptr<dispatcher> loop_;
    doorbell bell_;
    alignas(64) block_pool memory_;

    alignas(64) std::mutex mutex_;
    list<job> queue_;
    list<job> gathered_;
    list<job> spent_;
    std::size_t waiting_ = 0;
    std::size_t gathered_count_ = 0;
    std::uint64_t taken_ = 0;
    std::size_t active_ = 0; ///< Threads that neither sleep nor stand by.
    std::size_t sleeping_ = 0;
    bool waking_ = false; ///< A sleeper has been called, and has yet to get up.
    bool polling_ = false;
    bool standing_by_ = false;
    bool dismissed_ = false;
    bool bell_rung_ = false;
    bool loop_lost_ = false;
    std::atomic<job_queue*> left_to_loop_ = nullptr;
    /// Changed under the lock.
    std::atomic<bool> gathering_ = false;

    std::condition_variable called_;
    std::deque<worker> workers_;
    /// Polled without the lock, so it has a cache line to itself.
    alignas(64) std::atomic<std::uint64_t> batches_ = 0;
};

} // namespace act::detail
