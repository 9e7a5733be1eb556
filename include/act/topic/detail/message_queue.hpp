#pragma once

#include <act/core/item_source.hpp>
#include <act/topic/detail/shared_message.hpp>
#include <act/topic/detail/topic_state.hpp>

#include <bit>
#include <memory>
#include <utility>

namespace act::detail {

/// The messages of one subscription, in a ring. Its operation owns it, and it holds the ticket.
template <class T>
class message_queue final : public subscriber_queue, public item_source<message<T>> {
public:
    /// On the subscriber's loop.
    static void attach(const std::shared_ptr<topic_state>& topic, subscription<T> starting)
    {
        auto owned = std::make_unique<message_queue>(topic, std::move(starting));
        message_queue& queue = *owned;
        queue.work_.emit_from(std::move(owned));
        topic->add(queue);
        queue.work_.on_cancel([&queue] { static_cast<void>(queue.detach()); });
    }

    message_queue(const std::shared_ptr<topic_state>& topic, subscription<T>&& starting)
        : subscriber_queue{topic, starting.subscriber,
                           topic_description::of<T>(starting.subscriber->options.buffers)},
          work_{std::move(starting.work)},
          mask_{std::bit_ceil(size_) - 1},
          ring_{std::allocator<slot>{}.allocate(mask_ + 1)}
    {
    }

    ~message_queue() override
    {
        static_cast<void>(detach());
        std::allocator<slot>{}.deallocate(ring_, mask_ + 1);
    }

    /// Under the topic's lock. `published` is read from the clock if it is needed and not set.
    template <class Data>
    void put(Data&& data, time_point& published, [[maybe_unused]] overwritten<T>& replaced)
    {
        const std::uint64_t number = offered_++;
        if (is_full()) [[unlikely]] {
            if (when_full_ != overflow::overwrite_oldest) {
                subscriber_->refused.fetch_add(1, std::memory_order_relaxed);
                return;
            }
            if constexpr (!queued_in_place<T>) {
                replaced.push_back(std::move(front().data));
            }
            subscriber_->overwritten.fetch_add(1, std::memory_order_relaxed);
            pop();
        }
        const bool expires = time_to_live_.is_finite();
        if (expires && published == time_point{}) {
            published = now();
        }
        const std::uint64_t tail = tail_.load(std::memory_order_relaxed);
        new (&ring_[tail & mask_])
            slot{std::forward<Data>(data), number, expires ? published : time_point{}};
        tail_.store(tail + 1, std::memory_order_release);
    }

private:
    struct slot {
        queued<T> data;
        std::uint64_t number;
        time_point published;
    };

    pulled take(message<T>& next) override
    {
        if (const pulled found = look(); found != pulled::item) {
            return found;
        }
        std::uint64_t number = 0;
        [[maybe_unused]] shared_message<T> shared;
        {
            const auto held = when_full_ == overflow::overwrite_oldest ? publishers_.acquire()
                                                                       : wait_queue::lock{};
            if (held && is_empty()) [[unlikely]] {
                // A publisher removed the oldest message, and then its copy of the new one threw.
                return pulled::later;
            }
            slot& oldest = front();
            if constexpr (queued_in_place<T>) {
                next.data = std::move(oldest.data);
            } else {
                shared = std::move(oldest.data);
            }
            next.published = oldest.published;
            number = oldest.number;
            pop();
        }
        offer_room();
        if constexpr (!queued_in_place<T>) {
            try {
                std::move(shared).assign_to(next.data);
            } catch (...) {
                finish(to_error(std::current_exception()), number + 1 - next_number());
                return pulled::none;
            }
        }
        return admit(number, next.published, next.missed) ? pulled::item : pulled::later;
    }

    void announce() override { work_.announce(); }

    void finish(act::error reason, std::uint64_t missed) override
    {
        detach().fail(reason, {.missed = missed});
    }

    /// Leaves the topic, and frees what is queued.
    [[nodiscard]] ticket<message<T>> detach() noexcept
    {
        leave();
        while (!is_empty()) {
            pop();
        }
        return std::move(work_);
    }

    [[nodiscard]] slot& front() noexcept
    {
        return ring_[head_.load(std::memory_order_relaxed) & mask_];
    }

    void pop() noexcept
    {
        std::destroy_at(&front());
        head_.store(head_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    }

    // Both sides read these, so they stay off the cache line that the loop writes.
    alignas(64) ticket<message<T>> work_;
    const std::size_t mask_;
    slot* const ring_;
};

} // namespace act::detail
