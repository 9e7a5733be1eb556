#include <act/core/detail/scheduler.hpp>

#include <utility>

namespace act::detail {
namespace {

[[noreturn]] void report_two_threads() noexcept
{
    fatal("a proactor is in use on two threads at once; "
          "give it a strand, or give each thread its own");
}

} // namespace

const scheduler* scheduler::enter_turn() noexcept
{
    if (turn_thread_.exchange(this_thread(), std::memory_order_acquire) != nullptr) {
        report_two_threads();
    }
    return std::exchange(current_scheduler, this);
}

void scheduler::check_thread_outside_turn() const noexcept
{
    if (closed_) {
        return;
    }
    if (trusted_thread_.load(std::memory_order_relaxed) != this_thread()) {
        driver_.check_thread();
    }
    const void* const running = turn_thread_.load(std::memory_order_relaxed);
    if (running != nullptr && running != this_thread()) {
        report_two_threads();
    }
}

bool scheduler::has_ready_tasks() const noexcept
{
    return !ready_.empty() || !running_.empty() || deadlines_.has_due() || !end_of_turn_.empty() ||
           !running_at_end_.empty() || !urgent_.empty();
}

void scheduler::mark_closed() noexcept
{
    closed_ = true;
    shut_down_ = true;
    if (in_turn()) {
        current_scheduler = nullptr; // From here on, every ticket comes through the inbox.
    }
    for (task_list* queue :
         {&ready_, &running_, &end_of_turn_, &running_at_end_, &at_shutdown_, &urgent_}) {
        queue->clear();
    }
    deadlines_.clear();
}

void scheduler::enqueue(task_list& queue, task& work) noexcept
{
    check_thread();
    if (!closed_) {
        queue.push_back(work);
        request_turn();
    }
}

void scheduler::run_soon(task& work) noexcept
{
    enqueue(ready_, work);
}

void scheduler::run_at_end_of_turn(task& work) noexcept
{
    enqueue(end_of_turn_, work);
}

void scheduler::run_at_shutdown(task& work) noexcept
{
    shut_down_ ? run_soon(work) : at_shutdown_.push_back(work);
}

void scheduler::run_at(task& work, time_point when) noexcept
{
    check_thread();
    if (!closed_) {
        deadlines_.insert(work, when);
        request_turn();
    }
}

} // namespace act::detail
