#pragma once

#include <act/proactor/detail/queue_base.hpp>

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

namespace act {

template <class T>
struct queued_event : event<T> {
    /// What the caller gave to `completion_queue::tag`.
    std::uint64_t cookie = 0;
};

/// Keeps events, in the order of their dispatch, until they are taken. Any number of threads may
/// take them. It is made, destroyed and given operations on the loop's thread.
///
/// At `capacity` events, repeating operations are paused until half are taken. A final event is
/// always kept. Once the queue is destroyed, events are dropped and repeating operations are
/// cancelled.
template <class T>
class completion_queue final : public detail::queue_base {
public:
    /// Puts the events that it is given in the queue.
    class handler {
    public:
        void operator()(event<T>&& done) const
        {
            if (producer_->queue != nullptr) {
                static_cast<completion_queue*>(producer_->queue)->stage(std::move(done), cookie_);
            } else if (done.more) {
                producer_->loop->cancel(done.token);
            }
        }

    private:
        friend completion_queue;

        handler(std::shared_ptr<detail::queue_producer> producer, std::uint64_t cookie) noexcept
            : producer_{std::move(producer)}, cookie_{cookie}
        {
        }

        std::shared_ptr<detail::queue_producer> producer_;
        std::uint64_t cookie_;
    };

    explicit completion_queue(const initiator& loop, std::size_t capacity = 4096)
        : queue_base{loop, capacity}
    {
    }

    /// Wakes the threads that are asleep in it. None may call it afterwards.
    ~completion_queue() override { detach(); }

    /// Loop only. A tag, for any operation, whose events come here.
    [[nodiscard]] act::tag<handler> tag(std::uint64_t cookie, const options& chosen = {})
    {
        return {loop(), handler{producer(), cookie}, chosen};
    }

    [[nodiscard]] act::tag<handler> tag(const options& chosen = {}) { return tag(0, chosen); }

    /// The oldest event, if one is ready.
    [[nodiscard]] std::optional<queued_event<T>> try_pop()
    {
        lock held;
        if (wait(held, no_wait)) {
            return std::nullopt;
        }
        return take_one(held);
    }

    /// Waits for the oldest event, or says why there is none:
    /// - `errc::timed_out`;
    /// - `errc::shut_down`: the queue is closed, or its proactor shut down or destroyed, and every
    ///   event has been taken;
    /// - `std::errc::resource_deadlock_would_occur`: this thread is running the loop's io_context.
    [[nodiscard]] act::error pop(queued_event<T>& next, timeout max_wait = timeout::never())
    {
        lock held;
        const act::error error = wait(held, max_wait);
        if (!error) {
            next = take_one(held);
        }
        return error;
    }

    /// As `pop`, but replaces the contents of `batch` with all that is ready, up to `most` events.
    /// Passing the same vector each time saves allocating.
    [[nodiscard]] act::error pop_some(std::vector<queued_event<T>>& batch,
                                      timeout max_wait = timeout::never(),
                                      std::size_t most = std::numeric_limits<std::size_t>::max())
    {
        batch.clear();
        lock held;
        if (const act::error error = wait(held, max_wait)) {
            return error;
        }
        if (taken_ == 0 && ready_.size() <= most) {
            batch.swap(ready_);
        } else {
            const std::size_t count = most < size() ? most : size();
            batch.assign(std::move_iterator{ready_at(taken_)},
                         std::move_iterator{ready_at(taken_ + count)});
            taken_ += count;
        }
        count_taken(held, batch.size());
        return {};
    }

    using executor_type = initiator::executor_type;

    [[nodiscard]] executor_type get_executor() const noexcept { return loop().get_executor(); }

    /// Loop only. Takes the oldest event, once there is one.
    ///
    /// Signature: `void(std::error_code, queued_event<T>)`. A cancelled wait takes nothing. Like
    /// any operation it is refused after `shutdown()`: take the rest with `try_pop`.
    template <class Token = default_token>
    auto async_pop(Token&& token = {})
    {
        return loop().template async<queued_event<T>>(
            std::forward<Token>(token),
            [this](any_ticket waiter) { add_waiter(std::move(waiter)); });
    }

private:
    static constexpr timeout no_wait = std::chrono::seconds::zero();

    auto ready_at(std::size_t index) { return ready_.begin() + static_cast<std::ptrdiff_t>(index); }

    void stage(event<T>&& done, std::uint64_t cookie)
    {
        staged_.push_back({std::move(done), cookie});
        count_staged(staged_.back().token, staged_.back().more);
    }

    queued_event<T> take_one(const lock& held)
    {
        queued_event<T> next = std::move(ready_[taken_++]);
        count_taken(held, 1);
        return next;
    }

    void move_staged_to_ready() override
    {
        // Taken events are erased only once they are the majority, so each moves once on average.
        if (taken_ >= size()) {
            ready_.erase(ready_.begin(), ready_at(std::exchange(taken_, 0)));
        }
        if (ready_.empty()) {
            ready_.swap(staged_);
        } else {
            ready_.insert(ready_.end(), std::move_iterator{staged_.begin()},
                          std::move_iterator{staged_.end()});
            staged_.clear();
        }
    }

    act::error complete_waiter(any_ticket& waiter) override
    {
        queued_event<T> next;
        const act::error error = pop(next, no_wait);
        if (!error) {
            ticket<queued_event<T>>::restore(std::move(waiter)).complete(std::move(next));
        }
        return error;
    }

    std::vector<queued_event<T>> staged_;
    // Under the lock. The first `taken_` are moved from.
    std::vector<queued_event<T>> ready_;
    std::size_t taken_ = 0;
};

} // namespace act
