#include <act/services/detail/job_queue.hpp>

#include "services/fork_watch.hpp"
#include "services/worker_threads.hpp"

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <thread>

#include <sched.h>

namespace act::detail {
namespace {

/// A long turn hands over this many jobs at a time, so that the threads work while it goes on.
constexpr std::size_t largest_batch = 128;

/// The longest that a result waits for others to join it.
constexpr std::chrono::microseconds longest_result_delay{250};

std::size_t usable_cores() noexcept
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0
               ? static_cast<std::size_t>(CPU_COUNT(&allowed))
               : std::max(1U, std::thread::hardware_concurrency());
}

} // namespace

void job_queue::deleter::operator()(job_queue* ended) const noexcept
{
    if (ended->epoch_.is_inherited() || !ended->threads_->defer_destruction(*ended)) {
        delete ended;
    }
}

job_queue::job_queue(const initiator& loop, std::size_t threads, std::size_t max_queued,
                     bool peers_take_turns)
    : handle_{loop, *this},
      max_queued_{max_queued},
      thread_count_{threads != 0 ? threads : usable_cores()},
      peers_take_turns_{peers_take_turns},
      end_of_turn_{loop, [this] { propagate(); }},
      result_timer_{loop, [this] { propagate(); }},
      closing_{loop, [this] { on_close(); }},
      fork_watch_{watch_for_fork(loop, [this] { end_of_turn_.at_end_of_turn(); })},
      threads_{std::make_shared<worker_threads>(loop, [this] { on_wake_up(); })},
      memory_{threads_->memory()}
{
    if (max_queued == 0) {
        throw std::invalid_argument{"a pool needs room for at least one queued job"};
    }
    try {
        threads_->start(thread_count_);
    } catch (...) {
        threads_->join(staged_);
        throw;
    }
    closing_.at_close();
}

job_queue::~job_queue()
{
    handle_.reset();
    if (epoch_.is_inherited()) {
        fail_inherited_jobs();
        threads_->cancel_wake_up();
        never_destroy(threads_);
        return;
    }
    list<job> unstarted;
    threads_->join(unstarted);
    unstarted.append(staged_);
    unstarted.for_each([](job& each) { each.discard(errc::cancelled); });
    threads_->recycle(unstarted);
}

bool job_queue::admits(any_ticket& work) noexcept
{
    work.default_label("pool job");
    if (epoch_.is_inherited()) [[unlikely]] {
        fail_inherited_jobs();
        std::move(work).fail(inherited_error("thread_pool"));
        return false;
    }
    const auto is_full = [this] { return handed_over_ + staged_count_ >= max_queued_; };
    if (is_full()) [[unlikely]] {
        propagate();
        if (is_full()) {
            std::move(work).fail(errc::overloaded);
            return false;
        }
    }
    return !work.stopped();
}

void job_queue::stage(job& added)
{
    if (const void* const peer = peers_take_turns_ ? added.ticket.served_peer() : nullptr;
        peer != staged_peer_) [[unlikely]] {
        if (staged_count_ != 0) {
            propagate();
        }
        staged_peer_ = peer;
    }
    added.ticket.hold();
    // A job is recycled only after its ticket is back, and a hook is not called after that.
    added.ticket.on_cancel([this, &added](act::error reason) { cancel(added, reason); });
    added.batch = staged_batch_;
    staged_.push_back(added);
    unrecycled_.push_back(added);
    if (++staged_count_ == largest_batch) {
        propagate();
    } else if (!end_of_turn_.is_set()) {
        end_of_turn_.at_end_of_turn();
    }
}

void job_queue::propagate() noexcept
{
    if (epoch_.is_inherited()) [[unlikely]] {
        fail_inherited_jobs();
        return;
    }
    ++staged_batch_;
    const auto [waiting, batching] =
        threads_->exchange_jobs(staged_, std::exchange(staged_count_, 0), staged_peer_);
    handed_over_ = waiting;
    batching ? result_timer_.after(longest_result_delay) : result_timer_.cancel();
}

void job_queue::cancel(job& target, act::error reason) noexcept
{
    if (epoch_.is_inherited()) [[unlikely]] {
        fail_inherited_jobs();
        return;
    }
    if (target.batch == staged_batch_) {
        target.unlink();
        --staged_count_;
    } else if (!threads_->withdraw(target)) {
        return;
    }
    const std::shared_ptr<worker_threads> keep = threads_; // The job may own the pool.
    target.discard(reason);
    target.recycle(keep->memory());
}

void job_queue::on_wake_up() noexcept
{
    if (!epoch_.is_inherited() && threads_->is_destruction_deferred()) {
        delete this;
    } else {
        propagate();
    }
}

// No turn will hand these jobs over or fetch those results, and their handlers may own the pool.
void job_queue::on_close() noexcept
{
    if (epoch_.is_inherited()) {
        fail_inherited_jobs();
        return;
    }
    const std::shared_ptr<worker_threads> keep = threads_;
    list<job> unstarted;
    unstarted.append(staged_);
    staged_count_ = 0;
    keep->exchange_jobs(staged_, 0, nullptr);
    unstarted.for_each([](job& each) { each.discard(errc::shut_down); }); // It may destroy this.
    keep->recycle(unstarted);
    delete keep->detach_loop();
}

// The jobs' functions are not destroyed, since a thread of the parent may have been running one.
void job_queue::fail_inherited_jobs() noexcept
{
    staged_.clear();
    list<job, unrecycled_tag> inherited; // With the proactor gone, a ticket may destroy this.
    inherited.append(unrecycled_);
    while (!inherited.empty()) {
        std::move(inherited.pop_front().ticket).fail(inherited_error("thread_pool"));
    }
}

} // namespace act::detail
