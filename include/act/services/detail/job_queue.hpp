#pragma once

#include <act/core/alarm.hpp>
#include <act/core/detail/process_epoch.hpp>
#include <act/services/detail/job.hpp>
#include <act/services/detail/service_handle.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

namespace act::detail {

class worker_threads;

/// The loop's side of a thread pool. It gathers the jobs of a turn, and hands them over at once.
class job_queue {
public:
    /// Destroys a queue on its loop, even if a job drops the last reference to the pool.
    struct deleter {
        void operator()(job_queue* ended) const noexcept;
    };

    job_queue(const initiator& loop, std::size_t threads, std::size_t max_queued,
              bool peers_take_turns = true);
    job_queue(const job_queue&) = delete;
    job_queue& operator=(const job_queue&) = delete;
    ~job_queue();

    /// Queues a `Body` made from `source`, and holds `work` until it has run or been discarded.
    template <class Body, class Source>
    void push(any_ticket work, Source&& source)
    {
        if (admits(work)) {
            stage(*memory_.make<job_of<Body>>(std::move(work), std::forward<Source>(source)));
        }
    }

    [[nodiscard]] std::size_t thread_count() const noexcept { return thread_count_; }
    [[nodiscard]] const service_handle<job_queue>& handle() const noexcept { return handle_; }

private:
    [[nodiscard]] bool admits(any_ticket& work) noexcept;
    void stage(job& added);
    void propagate() noexcept;
    void cancel(job& target, act::error reason) noexcept;
    void on_wake_up() noexcept;
    void on_close() noexcept;
    void fail_inherited_jobs() noexcept;

    service_handle<job_queue> handle_;
    process_epoch epoch_;
    /// Only the loop changes this list, so it is whole after a fork, unlike those of the threads.
    list<job, unrecycled_tag> unrecycled_;
    list<job> staged_;
    std::size_t staged_count_ = 0;
    std::uint64_t staged_batch_ = 0;
    /// A batch is for one peer, or for none.
    const void* staged_peer_ = nullptr;
    /// How many jobs the threads had waiting at the last hand-over. The true number is never more.
    std::size_t handed_over_ = 0;
    std::size_t max_queued_;
    std::size_t thread_count_;
    bool peers_take_turns_;
    alarm end_of_turn_;
    alarm result_timer_;
    alarm closing_;
    std::shared_ptr<void> fork_watch_;
    std::shared_ptr<worker_threads> threads_;
    block_pool& memory_;
};

} // namespace act::detail
