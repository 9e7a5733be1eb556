#include <act/proactor/detail/queue_base.hpp>

#include "proactor/waiting.hpp"

#include <act/asio.hpp>

#include ACT_ASIO_HEADER(post.hpp)

namespace act::detail {

queue_producer::~queue_producer()
{
    // After the proactor, this may be any thread, and the queue has ended already.
    if (!loop->is_closed() && queue != nullptr) {
        queue->end();
    }
}

queue_base::queue_base(const initiator& loop, std::size_t capacity)
    : loop_{loop}, capacity_{capacity}, publisher_{loop, [this] { publish(); }}
{
    if (!loop.is_shut_down()) {
        own_producer_ = producer();
    }
    shutdown_signal& notice = loop.state()->shutdown_signal();
    notice.add(notice.acquire(), *this);
}

void queue_base::detach() noexcept
{
    loop_.state()->shutdown_signal().remove(*this);
    if (const auto shared = producer_.lock()) {
        shared->queue = nullptr;
    }
    for (const token source : paused_) {
        loop_.cancel(source);
    }
    for (any_ticket& waiter : std::exchange(waiters_, {})) {
        std::move(waiter).fail(errc::shut_down);
    }
    lock held{mutex_};
    ended_ = true;
    changed_.notify_all();
    changed_.wait(held, [this] { return blocked_threads_ == 0; });
}

std::shared_ptr<queue_producer> queue_base::reopen()
{
    // An operation that starts after the end still gets its event, so the queue opens again.
    std::shared_ptr<queue_producer> shared = producer_.lock();
    if (!shared) {
        shared = std::make_shared<queue_producer>(loop_.state(), *this);
        const lock held{mutex_};
        producer_ = shared;
        ended_ = loop_.state()->is_closed();
    }
    return shared;
}

void queue_base::publish()
{
    lock held{mutex_};
    move_staged_to_ready();
    ready_count_.store(size() + std::exchange(staged_count_, 0), std::memory_order_relaxed);
    const bool room = has_room();
    must_resume_ = !room && !paused_.empty() && !loop_.state()->is_closed();
    const bool wake = blocked_threads_ != 0 && size() != 0;
    held.unlock();

    if (wake) {
        changed_.notify_all();
    }
    if (room) {
        resume_paused();
    }
    complete_waiters();
}

void queue_base::end()
{
    publish();
    {
        const lock held{mutex_};
        ended_ = true;
    }
    changed_.notify_all();
    complete_waiters();
}

void queue_base::loop_ending() noexcept
{
    close();
    if (loop_.state()->is_closed()) {
        end();
    }
}

act::error queue_base::wait(lock& held, timeout max_wait)
{
    if (loop_.state()->in_turn() && staged_count_ != 0) {
        publish();
    }
    held = lock{mutex_};
    const auto can_return = [this] { return size() != 0 || ended_; };
    if (!can_return() && max_wait.duration() != clock::duration::zero()) {
        if (const act::error deadlock = check_may_block(loop_)) {
            return deadlock;
        }
        ++blocked_threads_;
        wait_until(changed_, held, max_wait.after(clock::now()), can_return);
        if (--blocked_threads_ == 0 && ended_) {
            changed_.notify_all(); // The destructor may be waiting.
        }
    }
    if (size() != 0) {
        return {};
    }
    return ended_ ? errc::shut_down : errc::timed_out;
}

void queue_base::count_taken(const lock& /*held*/, std::size_t count)
{
    ready_count_.store(size() - count, std::memory_order_relaxed);
    // The proactor's destructor clears the flag under the lock, so the executor is alive here.
    if (must_resume_ && has_room()) {
        must_resume_ = false;
        asio::post(loop_.get_executor(), [producer = producer_] {
            if (const auto shared = producer.lock(); shared && shared->queue != nullptr) {
                shared->queue->publish();
            }
        });
    }
}

void queue_base::add_waiter(any_ticket waiter)
{
    waiter.default_label("queue pop");
    const auto added = waiters_.insert(waiters_.end(), std::move(waiter));
    added->on_cancel([this, added] { waiters_.erase(added); });
    publish();
}

void queue_base::complete_waiters()
{
    while (!waiters_.empty() && !loop_.state()->is_closed()) {
        any_ticket& waiter = waiters_.front();
        if (!waiter.stopped()) {
            const act::error error = complete_waiter(waiter);
            if (error == errc::timed_out) {
                return;
            }
            std::move(waiter).fail(error); // Does nothing if it was completed.
        }
        waiters_.pop_front();
    }
}

void queue_base::pause(token source)
{
    loop_.pause(source);
    // An operation that is cancelled while paused still delivers its items, so it can repeat here.
    if (paused_.empty() || paused_.back() != source) {
        paused_.push_back(source);
    }
}

void queue_base::resume_paused()
{
    for (const token source : paused_) {
        loop_.resume(source);
    }
    paused_.clear();
}

} // namespace act::detail
