#include "services/crew.hpp"

#include <chrono>
#include <utility>

namespace act::detail {
namespace {

/// About what it costs to sleep and be woken.
constexpr std::chrono::microseconds poll_time{30};

/// A second thread adds nothing to jobs that come quicker than this.
constexpr std::chrono::nanoseconds short_job{400};
constexpr unsigned jobs_between_timings = 32;

/// How often a thread that stands by looks at the queue.
constexpr std::chrono::microseconds stand_by_time{200};

/// A queue this long keeps the threads busy while results gather.
constexpr std::size_t long_queue = 32;

/// The loop whose jobs this thread runs.
constinit thread_local const dispatcher* served_loop = nullptr;

void answer_all(list<job>& done) noexcept
{
    done.for_each([](job& each) { each.answer(); });
}

/// The lock is held for nanoseconds, so it is worth a few tries before sleeping on it.
void lock_eagerly(std::unique_lock<std::mutex>& held) noexcept
{
    for (int tries = 0; tries < 64; ++tries) {
        if (held.try_lock()) {
            return;
        }
    }
    held.lock();
}

} // namespace

void crew::hire(std::size_t threads)
{
    const lock held{mutex_};
    while (workers_.size() < threads) {
        worker& hired = workers_.emplace_back();
        hired.thread = std::thread{[self = shared_from_this(), &hired] { self->work(hired); }};
        ++active_;
    }
}

crew::backlog crew::take_on(list<job>& batch, std::size_t count) noexcept
{
    list<job> spent;
    list<job> gathered;
    lock held{mutex_, std::defer_lock};
    lock_eagerly(held);
    queue_.append(batch);
    waiting_ += count;
    spent.append(spent_);
    gathered.append(gathered_);
    const bool moving = count + std::exchange(gathered_count_, 0) != 0;
    const backlog left{waiting_, moving && waiting_ >= long_queue};
    gathering_.store(left.gathering, std::memory_order_relaxed);
    bell_rung_ = false;
    unlock_and_recruit(held);
    if (count != 0) {
        batches_.fetch_add(1, std::memory_order_relaxed);
    }

    recycle(spent);
    while (!gathered.empty()) {
        job& done = gathered.pop_front();
        done.answer();
        done.recycle(memory_);
    }
    return left;
}

bool crew::withdraw(job& target) noexcept
{
    lock held{mutex_};
    if (target.queued) {
        target.unlink();
        --waiting_;
        return true;
    }
    if (target.runner != nullptr) {
        // Taken away, or the request could reach that thread's next job.
        std::stop_source source = std::move(*target.runner);
        held.unlock();
        source.request_stop();
    }
    return false;
}

void crew::dismiss(list<job>& unstarted) noexcept
{
    lock held{mutex_};
    dismissed_ = true;
    left_to_loop_ = nullptr;
    unstarted.append(queue_);
    held.unlock();
    called_.notify_all();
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
    bell_.silence();
    answer_all(gathered_);
    spent_.append(gathered_);
}

bool crew::leave_to_loop(job_queue& owner) noexcept
{
    if (served_loop != loop_.get()) {
        return false;
    }
    // The loop needs this lock to destroy the queue, so the bell outlives the ring.
    const lock held{mutex_};
    if (!loop_lost_) {
        left_to_loop_ = &owner;
        bell_.ring();
    }
    return !loop_lost_;
}

job_queue* crew::lose_loop() noexcept
{
    const lock held{mutex_};
    loop_lost_ = true;
    return left_to_loop_.exchange(nullptr);
}

void crew::recycle(list<job>& spent) noexcept
{
    while (!spent.empty()) {
        spent.pop_front().recycle(memory_);
    }
}

void crew::work(worker& self) noexcept
{
    served_loop = loop_.get();
    lock held{mutex_};
    time_point timed_from = clock::now();
    for (unsigned ran = 0; !dismissed_;) {
        if (queue_.empty()) {
            loop_->is_closed() && !gathered_.empty() ? answer_orphans(held) : wait_for_jobs(held);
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
}

void crew::run_next(worker& self, lock& held) noexcept
{
    if (!self.stop.stop_possible()) [[unlikely]] {
        self.stop = std::stop_source{};
        self.stop_token = self.stop.get_token();
    }
    job& next = queue_.pop_front();
    next.queued = false;
    next.runner = &self.stop;
    --waiting_;
    ++taken_;
    unlock_and_recruit(held);

    bool answered = true;
    // A shutdown withdraws the jobs one by one, and stopping the first may free this thread.
    if (loop_->is_shut_down()) [[unlikely]] {
        next.discard(errc::shut_down);
    } else {
        next.run(self.stop_token);
        answered = !gathering_.load(std::memory_order_relaxed);
        if (answered) {
            next.answer();
        }
    }

    lock_eagerly(held);
    next.runner = nullptr;
    answered ? spent_.push_back(next) : gather(next, held);
}

void crew::gather(job& done, lock& held) noexcept
{
    gathered_.push_back(done);
    // Gathering may have ended while this thread waited for the lock.
    const bool due = ++gathered_count_ >= waiting_ || !gathering_.load(std::memory_order_relaxed);
    if (due && !std::exchange(bell_rung_, true)) {
        held.unlock();
        bell_.ring();
        lock_eagerly(held);
    }
}

// With the proactor gone, nobody will come for the results.
void crew::answer_orphans(lock& held) noexcept
{
    list<job> orphans;
    orphans.append(gathered_);
    held.unlock();
    answer_all(orphans);
    held.lock();
    spent_.append(orphans);
}

void crew::wait_for_jobs(lock& held) noexcept
{
    if (!std::exchange(polling_, true)) {
        const std::uint64_t seen = batches_.load(std::memory_order_relaxed);
        held.unlock();
        const time_point give_up = clock::now() + poll_time;
        bool arrived = false;
        while (!arrived && clock::now() < give_up) {
            std::this_thread::yield(); // The loop may be waiting for this very core.
            arrived = batches_.load(std::memory_order_relaxed) != seen;
        }
        lock_eagerly(held);
        polling_ = false;
        if (arrived || !queue_.empty()) {
            return;
        }
    }
    sleep(held);
}

void crew::stand_by(lock& held) noexcept
{
    if (std::exchange(standing_by_, true)) {
        sleep(held);
        return;
    }
    --active_;
    for (bool brisk = true; brisk && !dismissed_;) {
        const std::uint64_t before = taken_;
        held.unlock();
        std::this_thread::sleep_for(stand_by_time);
        lock_eagerly(held);
        brisk = std::cmp_greater(taken_ - before, stand_by_time / short_job);
    }
    ++active_;
    standing_by_ = false;
}

void crew::sleep(lock& held) noexcept
{
    --active_;
    ++sleeping_;
    called_.wait(held, [this] { return waking_ || dismissed_; });
    waking_ = false;
    --sleeping_;
    ++active_;
}

// One sleeper at a time: if jobs are left once it has taken its own, it wakes the next.
void crew::unlock_and_recruit(lock& held) noexcept
{
    const bool covered = waking_ || polling_ || (standing_by_ && active_ != 0);
    const bool wanted = waiting_ != 0 && sleeping_ != 0 && !covered;
    waking_ = waking_ || wanted;
    held.unlock();
    if (wanted) {
        called_.notify_one();
    }
}

} // namespace act::detail
