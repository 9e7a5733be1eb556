#include <act/proactor/detail/queue_base.hpp>

#include "proactor/waiting.hpp"

#include <act/asio.hpp>

#include ACT_ASIO_HEADER(post.hpp)

namespace act::detail {

queue_inlet::~queue_inlet()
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
        own_inlet_ = inlet();
    }
    end_notice& notice = loop.state()->end_notice();
    notice.add(notice.acquire(), *this);
}

void queue_base::detach() noexcept
{
    loop_.state()->end_notice().remove(*this);
    if (const auto shared = inlet_.lock()) {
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
    changed_.wait(held, [this] { return sleepers_ == 0; });
}

std::shared_ptr<queue_inlet> queue_base::reopen()
{
    // An operation that starts after the end still gets its event, so the end is put off.
    std::shared_ptr<queue_inlet> shared = inlet_.lock();
    if (!shared) {
        shared = std::make_shared<queue_inlet>(loop_.state(), *this);
        const lock held{mutex_};
        inlet_ = shared;
        ended_ = loop_.state()->is_closed();
    }
    return shared;
}

void queue_base::publish()
{
    lock held{mutex_};
    hand_over();
    ready_count_.store(size() + std::exchange(staged_count_, 0), std::memory_order_relaxed);
    const bool room = has_room();
    owes_resume_ = !room && !paused_.empty() && !loop_.state()->is_closed();
    const bool wake = sleepers_ != 0 && size() != 0;
    held.unlock();

    if (wake) {
        changed_.notify_all();
    }
    if (room) {
        resume_paused();
    }
    serve_waiters();
}

void queue_base::end()
{
    publish();
    {
        const lock held{mutex_};
        ended_ = true;
    }
    changed_.notify_all();
    serve_waiters();
}

void queue_base::loop_ending() noexcept
{
    close();
    if (loop_.state()->is_closed()) {
        end();
    }
}

act::error queue_base::wait(lock& held, timeout patience)
{
    if (loop_.state()->in_turn() && staged_count_ != 0) {
        publish();
    }
    held = lock{mutex_};
    const auto has_news = [this] { return size() != 0 || ended_; };
    if (!has_news() && patience.duration() != clock::duration::zero()) {
        if (const act::error deadlock = check_may_block(loop_)) {
            return deadlock;
        }
        ++sleepers_;
        wait_until(changed_, held, patience.after(clock::now()), has_news);
        if (--sleepers_ == 0 && ended_) {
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
    // The proactor's destructor clears the debt under the lock, so the executor is alive here.
    if (owes_resume_ && has_room()) {
        owes_resume_ = false;
        asio::post(loop_.get_executor(), [inlet = inlet_] {
            if (const auto shared = inlet.lock(); shared && shared->queue != nullptr) {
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

void queue_base::serve_waiters()
{
    while (!waiters_.empty() && !loop_.state()->is_closed()) {
        any_ticket& waiter = waiters_.front();
        if (!waiter.stopped()) {
            const act::error none = serve(waiter);
            if (none == errc::timed_out) {
                return;
            }
            std::move(waiter).fail(none); // Does nothing to one that was served.
        }
        waiters_.pop_front();
    }
}

void queue_base::pause(token source)
{
    loop_.pause(source);
    // One that was cancelled while held delivers its items even so.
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
