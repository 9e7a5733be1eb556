// One turn of the loop: deadlines, handlers, then deferred tasks, each in bounded number.

#include <act/core/detail/dispatcher.hpp>

#include <algorithm>

namespace act::detail {
namespace {

/// The most handlers, or expiries, in one turn.
constexpr int turn_limit = 1024;

/// What handlers make ready runs in the same turn only until this many have run. That spreads the
/// cost of a turn, and still lets sockets in often when one handler keeps restarting itself.
constexpr int follow_up_limit = 64;

[[noreturn]] void report_two_threads() noexcept
{
    fatal("a proactor is in use on two threads at once; "
          "give it a strand, or give each thread its own");
}

} // namespace

dispatcher::turn::turn(dispatcher& owner) noexcept : owner_{owner}, outer_{current_dispatcher}
{
    if (owner.turn_thread_.exchange(this_thread(), std::memory_order_acquire) != nullptr) {
        report_two_threads();
    }
    current_dispatcher = &owner;
    outer_scopes_.take_from(owner.scopes_);
    owner.collect();
}

dispatcher::turn::~turn()
{
    if (!owner_.stopped_.empty()) {
        owner_.notify_stopped();
    }
    if (!owner_.unstamped_.empty()) {
        owner_.tick();
    }
    owner_.stamps_outside_turn_ = 0;
    owner_.scopes_.clear();
    if (!outer_scopes_.empty()) [[unlikely]] {
        owner_.scopes_.take_from(outer_scopes_);
        owner_.update_plain_limit();
    }
    current_dispatcher = outer_ != nullptr && !outer_->closed_ ? outer_ : nullptr;
    const bool closed = owner_.closed_;
    if (owner_.has_ready_work()) {
        owner_.request_turn();
    }
    owner_.turn_thread_.store(nullptr, std::memory_order_release);
    if (closed) {
        owner_.destroy_handlers();
    }
}

void dispatcher::turn::read_clock() noexcept
{
    if (!owner_.unstamped_.empty() || owner_.wheel_.next_advance()) {
        owner_.tick();
    }
}

inline void dispatcher::tidy_after_task() noexcept
{
    if (needs_tidying_) [[unlikely]] {
        scopes_.clear(); // Any that is left is in a suspended coroutine.
        notify_stopped();
        needs_tidying_ = false;
    }
}

void dispatcher::turn::dispatch()
{
    dispatcher& loop = owner_;
    loop.tidy_after_task();
    loop.expire_due();
    int ran = 0;
    do {
        loop.dispatching_.append(loop.ready_);
        for (; ran < turn_limit && !loop.dispatching_.empty(); ++ran) {
            task& next = loop.dispatching_.pop_front();
            next.ops->run(loop, next);
            loop.tidy_after_task();
        }
    } while (ran < follow_up_limit && !loop.ready_.empty());

    // Those that defer themselves again wait for the next turn.
    loop.ending_.append(loop.end_of_turn_);
    while (!loop.ending_.empty()) {
        task& next = loop.ending_.pop_front();
        next.ops->run(loop, next);
        loop.tidy_after_task();
    }
}

void dispatcher::expire_due() noexcept
{
    for (int count = 0; count < turn_limit && !due_.empty(); ++count) {
        task& next = due_.pop_front();
        if (next.ops->kind == task_kind::record) {
            stop(static_cast<record&>(next), errc::timed_out);
            notify_stopped();
        } else {
            ready_.push_back(next);
        }
    }
}

void dispatcher::tick() noexcept
{
    last_tick_ = driver_.now();
    wheel_.advance(last_tick_, due_);
    if (unstamped_.empty()) {
        return;
    }
    const clock::duration start = last_tick_.time_since_epoch();
    const clock::duration first_length = unstamped_.front().deadline;
    const clock::duration longest = clock::duration::max() - start;
    bool all_alike = true;
    unstamped_.for_each_unordered([&](task& timed) {
        all_alike &= timed.deadline == first_length;
        timed.deadline = start + std::min(timed.deadline, longest);
        static_cast<record&>(timed).flags.stamped = true;
    });
    // A turn's operations mostly have one timeout, and then go on the wheel in one step.
    if (all_alike && first_length != clock::duration::zero()) {
        wheel_.insert_all(unstamped_);
    }
    while (!unstamped_.empty()) {
        task& timed = unstamped_.front();
        timed.deadline == start ? due_.push_back(timed) : wheel_.insert(timed);
    }
}

void dispatcher::check_thread_outside_turn() const noexcept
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

bool dispatcher::turn_is_on_this_thread() const noexcept
{
    return turn_thread_.load(std::memory_order_relaxed) == this_thread();
}

bool dispatcher::has_ready_work() const noexcept
{
    return !ready_.empty() || !dispatching_.empty() || !due_.empty() || !end_of_turn_.empty() ||
           !ending_.empty() || !inbox_.empty();
}

std::optional<time_point> dispatcher::next_deadline() noexcept
{
    return wheel_.next_advance();
}

void dispatcher::enqueue(task_list& queue, task& work) noexcept
{
    check_thread();
    if (!closed_) {
        queue.push_back(work);
        request_turn();
    }
}

void dispatcher::run_soon(task& work) noexcept
{
    enqueue(ready_, work);
}

void dispatcher::run_at_end_of_turn(task& work) noexcept
{
    enqueue(end_of_turn_, work);
}

void dispatcher::run_at_shutdown(task& work) noexcept
{
    shut_down_ ? run_soon(work) : at_shutdown_.push_back(work);
}

void dispatcher::run_at(task& work, time_point when) noexcept
{
    check_thread();
    if (!closed_) {
        work.deadline = when.time_since_epoch();
        wheel_.insert(work);
        request_turn();
    }
}

} // namespace act::detail
