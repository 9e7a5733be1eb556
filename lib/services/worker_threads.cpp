#include "services/worker_threads.hpp"

#include "proactor/waiting.hpp"

#include <chrono>
#include <utility>

namespace act::detail {
namespace {

/// Jobs that are shorter than this run no faster on a second thread.
constexpr std::chrono::nanoseconds short_job{400};
constexpr unsigned jobs_between_timings = 32;

/// How often a thread that stands by looks at the queue.
constexpr std::chrono::microseconds stand_by_time{200};

/// A queue this long keeps the threads busy while their results are batched.
constexpr std::size_t long_queue = 32;

/// The loop whose jobs this thread runs.
constinit thread_local const issuer* served_loop = nullptr;

void answer_all(list<job>& done) noexcept
{
    done.for_each([](job& each) { each.answer(); });
}

/// The lock is held for nanoseconds, so it is worth a few tries before sleeping on it.
void lock_after_spinning(std::unique_lock<std::mutex>& held) noexcept
{
    for (int tries = 0; tries < 64; ++tries) {
        if (held.try_lock()) {
            return;
        }
    }
    held.lock();
}

} // namespace

void worker_threads::start(std::size_t threads)
{
    const lock held{mutex_};
    while (workers_.size() < threads) {
        worker& added = workers_.emplace_back();
        added.thread = std::thread{[self = shared_from_this(), &added] { self->work(added); }};
        ++active_;
    }
}

worker_threads::backlog worker_threads::exchange_jobs(list<job>& batch, std::size_t count,
                                                      const void* peer) noexcept
{
    list<job> recyclable;
    list<job> results;
    lock held{mutex_, std::defer_lock};
    lock_after_spinning(held);
    queue_.append(peer, batch);
    waiting_ += count;
    recyclable.append(recyclable_);
    results.append(results_);
    const bool moving = count + std::exchange(result_count_, 0) != 0;
    const backlog left{waiting_, moving && waiting_ >= long_queue};
    batching_.store(left.batching, std::memory_order_relaxed);
    loop_notified_ = false;
    unlock_and_wake_one(held);
    if (count != 0) {
        batches_.fetch_add(1, std::memory_order_relaxed);
    }

    recycle(recyclable);
    while (!results.empty()) {
        job& done = results.pop_front();
        done.answer();
        done.recycle(memory_);
    }
    return left;
}

bool worker_threads::withdraw(job& target) noexcept
{
    lock held{mutex_};
    if (target.queued) {
        target.unlink();
        --waiting_;
        return true;
    }
    if (target.runner != nullptr) {
        // The source is moved out, so that the request cannot reach that thread's next job.
        std::stop_source source = std::move(*target.runner);
        held.unlock();
        source.request_stop();
    }
    return false;
}

void worker_threads::join(list<job>& unstarted) noexcept
{
    lock held{mutex_};
    stopping_ = true;
    to_destroy_ = nullptr;
    queue_.take_all(unstarted);
    held.unlock();
    work_available_.notify_all();
    for (worker& each : workers_) {
        each.stop.request_stop();
    }
    for (worker& each : workers_) {
        if (each.thread.get_id() == std::this_thread::get_id()) {
            // With the proactor gone, a job's ticket destroys its handler, which may own the pool.
            each.thread.detach();
        } else if (each.thread.joinable()) {
            each.thread.join();
        }
    }
    wake_loop_.cancel();
    answer_all(results_);
    recyclable_.append(results_);
}

bool worker_threads::defer_destruction(job_queue& owner) noexcept
{
    if (served_loop == nullptr || *served_loop != loop_) {
        return false;
    }
    // The loop needs this lock to destroy the queue, so the event lives until it is notified.
    const lock held{mutex_};
    if (!loop_closed_) {
        to_destroy_ = &owner;
        wake_loop_.notify();
    }
    return !loop_closed_;
}

job_queue* worker_threads::detach_loop() noexcept
{
    const lock held{mutex_};
    loop_closed_ = true;
    return to_destroy_.exchange(nullptr);
}

void worker_threads::recycle(list<job>& recyclable) noexcept
{
    while (!recyclable.empty()) {
        recyclable.pop_front().recycle(memory_);
    }
}

void worker_threads::work(worker& self) noexcept
{
    served_loop = &loop_;
    lock held{mutex_};
    time_point timed_from = clock::now();
    for (unsigned ran = 0; !stopping_;) {
        if (waiting_ == 0) {
            loop_.is_closed() && !results_.empty() ? answer_after_close(held) : wait_for_jobs(held);
            continue;
        }
        run_next(self, held);
        if (active_ > 1 && ++ran % jobs_between_timings == 0) {
            const time_point now = clock::now();
            if (now - std::exchange(timed_from, now) < jobs_between_timings * short_job) {
                stand_by(held);
            }
        }
    }
    served_loop = nullptr;
}

void worker_threads::run_next(worker& self, lock& held) noexcept
{
    if (!self.stop.stop_possible()) [[unlikely]] {
        self.stop = std::stop_source{};
        self.stop_token = self.stop.get_token();
    }
    job& next = queue_.pop();
    next.queued = false;
    next.runner = &self.stop;
    --waiting_;
    ++taken_;
    unlock_and_wake_one(held);

    bool answered = true;
    // A shutdown withdraws the jobs one by one, and stopping the first may free this thread.
    if (loop_.is_shut_down()) [[unlikely]] {
        next.discard(errc::shut_down);
    } else {
        next.run(self.stop_token);
        answered = !batching_.load(std::memory_order_relaxed);
        if (answered) {
            next.answer();
        }
    }

    lock_after_spinning(held);
    next.runner = nullptr;
    answered ? recyclable_.push_back(next) : add_result(next, held);
}

void worker_threads::add_result(job& done, lock& held) noexcept
{
    results_.push_back(done);
    // Batching may have ended while this thread waited for the lock.
    const bool due = ++result_count_ >= waiting_ || !batching_.load(std::memory_order_relaxed);
    if (due && !std::exchange(loop_notified_, true)) {
        held.unlock();
        wake_loop_.notify();
        lock_after_spinning(held);
    }
}

// With the proactor gone, no turn will fetch the results.
void worker_threads::answer_after_close(lock& held) noexcept
{
    list<job> orphans;
    orphans.append(results_);
    held.unlock();
    answer_all(orphans);
    held.lock();
    recyclable_.append(orphans);
}

void worker_threads::wait_for_jobs(lock& held) noexcept
{
    if (!std::exchange(polling_, true)) {
        const std::uint64_t seen = batches_.load(std::memory_order_relaxed);
        held.unlock();
        const bool arrived = poll_until(time_point::max(), {}, [&] {
            return batches_.load(std::memory_order_relaxed) != seen;
        });
        lock_after_spinning(held);
        polling_ = false;
        if (arrived || waiting_ != 0) {
            return;
        }
    }
    sleep(held);
}

void worker_threads::stand_by(lock& held) noexcept
{
    if (std::exchange(standing_by_, true)) {
        sleep(held);
        return;
    }
    --active_;
    for (bool is_quick = true; is_quick && !stopping_;) {
        const std::uint64_t before = taken_;
        held.unlock();
        std::this_thread::sleep_for(stand_by_time);
        lock_after_spinning(held);
        is_quick = std::cmp_greater(taken_ - before, stand_by_time / short_job);
    }
    ++active_;
    standing_by_ = false;
}

void worker_threads::sleep(lock& held) noexcept
{
    --active_;
    ++sleeping_;
    work_available_.wait(held, [this] { return waking_ || stopping_; });
    waking_ = false;
    --sleeping_;
    ++active_;
}

// Wakes at most one thread. If jobs are left once that has taken its own, it wakes the next.
void worker_threads::unlock_and_wake_one(lock& held) noexcept
{
    const bool covered = waking_ || polling_ || (standing_by_ && active_ != 0);
    const bool wanted = waiting_ != 0 && sleeping_ != 0 && !covered;
    waking_ = waking_ || wanted;
    held.unlock();
    if (wanted) {
        work_available_.notify_one();
    }
}

} // namespace act::detail
