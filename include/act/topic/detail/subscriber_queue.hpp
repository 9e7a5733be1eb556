#pragma once

#include <act/core/detail/poller.hpp>
#include <act/core/detail/process_epoch.hpp>
#include <act/topic/detail/wait_queue.hpp>
#include <act/topic/subscription.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <thread>

namespace act::detail {

class topic_state;

/// The queue of one subscription, without its messages: positions, policy, sleep and counts.
///
/// The topic's lock makes its publishers one producer. The loop consumes without that lock, unless
/// publishers may overwrite what it is reading, or it is about to sleep.
class subscriber_queue {
public:
    subscriber_queue(const subscriber_queue&) = delete;
    subscriber_queue& operator=(const subscriber_queue&) = delete;

    [[nodiscard]] const topic_description& expected() const noexcept { return expected_; }
    [[nodiscard]] const initiator& loop() const noexcept { return subscriber_->loop; }

    /// After a fork, the thread that would empty it is gone.
    [[nodiscard]] bool is_inherited() const noexcept { return epoch_.is_inherited(); }

    /// Whether this thread was the last to look for its messages.
    [[nodiscard]] bool was_last_read_here() const noexcept
    {
        return consumer_.load(std::memory_order_relaxed) == std::this_thread::get_id();
    }

    [[nodiscard]] bool is_empty() const noexcept
    {
        return head_.load(std::memory_order_relaxed) == tail_.load(std::memory_order_relaxed);
    }

    // Under the topic's lock

    /// Where it was last put in its topic's list.
    std::size_t position = 0;

    [[nodiscard]] bool pushes_back() noexcept
    {
        return when_full_ == overflow::push_back && is_full();
    }

    /// Tells the loop of what was put, if it sleeps.
    void wake()
    {
        if (sleeping_) [[unlikely]] {
            wake_loop();
        }
    }

    void set_ready(bool ready) noexcept;
    /// Counts messages that were lost on their way here.
    void skip(std::uint64_t count) noexcept;
    /// Has the operation end with `reason`, once the handler has had what is queued.
    void end(act::error reason);

protected:
    subscriber_queue(std::shared_ptr<topic_state> topic, std::shared_ptr<subscriber_state> owner,
                     topic_description expected);
    virtual ~subscriber_queue() = default;

    virtual void announce() = 0;
    virtual void finish(act::error reason, std::uint64_t missed) = 0;

    /// Any thread.
    [[nodiscard]] time_point now() const noexcept { return loop().now(); }

    [[nodiscard]] bool is_full() noexcept
    {
        const std::uint64_t tail = tail_.load(std::memory_order_relaxed);
        if (tail - known_head_ < size_) [[likely]] {
            return false;
        }
        known_head_ = head_.load(std::memory_order_acquire);
        return tail - known_head_ == size_;
    }

    // On the loop

    /// Answers `pulled::item` if the queue has one.
    [[nodiscard]] pulled look() { return has_known_message() ? pulled::item : poll_or_sleep(); }

    /// Wakes waiting publishers only once half of the queue is free, so that they sleep less often.
    void offer_room() noexcept
    {
        if (publishers_.has_waiters() && when_full_ == overflow::push_back &&
            known_tail_ - head_.load(std::memory_order_relaxed) <= size_ / 2) [[unlikely]] {
            publishers_.retry_waiters(publishers_.acquire());
        }
    }

    /// False if the message has outlived its time. Otherwise sets `missed` to the gap before it.
    [[nodiscard]] bool admit(std::uint64_t number, time_point published, std::uint64_t& missed)
    {
        if (time_to_live_.is_finite() && now() >= time_to_live_.after(published)) {
            subscriber_->expired.fetch_add(1, std::memory_order_relaxed);
            return false;
        }
        missed = number - std::exchange(next_number_, number + 1);
        std::atomic<std::uint64_t>& received = subscriber_->received;
        received.store(received.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
        return true;
    }

    [[nodiscard]] std::uint64_t next_number() const noexcept { return next_number_; }

    /// No publisher touches the queue afterwards.
    void leave() noexcept;

    const std::shared_ptr<subscriber_state> subscriber_;
    wait_queue& publishers_;
    const std::size_t size_;
    const overflow when_full_;
    const timeout time_to_live_;

private:
    [[nodiscard]] bool has_known_message() const noexcept
    {
        return head_.load(std::memory_order_relaxed) < known_tail_;
    }

    void wake_loop();
    [[nodiscard]] bool find_messages() noexcept;
    [[nodiscard]] bool is_streaming() const noexcept;
    [[nodiscard]] pulled poll_or_sleep();
    [[nodiscard]] pulled go_to_sleep();

    const std::shared_ptr<topic_state> topic_;
    const topic_description expected_;
    const process_epoch epoch_;
    std::atomic<std::thread::id> waker_;

    // Each side writes only its own cache line, and reads the other's position when it must.
protected:
    alignas(64) std::atomic<std::uint64_t> tail_ = 0;
    /// Numbers the messages, with those that were dropped.
    std::uint64_t offered_ = 0;

private:
    std::uint64_t known_head_ = 0;
    bool sleeping_ = true;
    bool ready_ = false;
    std::optional<act::error> ending_;

protected:
    alignas(64) std::atomic<std::uint64_t> head_ = 0;

private:
    std::uint64_t known_tail_ = 0;
    std::uint64_t next_number_ = 0;
    std::uint64_t head_at_sleep_ = 0;
    time_point next_look_;
    poller poller_;
    std::atomic<std::thread::id> consumer_ = std::this_thread::get_id();
    bool left_ = false;
};

} // namespace act::detail
