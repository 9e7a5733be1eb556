#include <act/topic/detail/subscriber_queue.hpp>

#include <act/topic/detail/topic_state.hpp>

namespace act::detail {

subscriber_queue::subscriber_queue(std::shared_ptr<topic_state> topic,
                                   std::shared_ptr<subscriber_state> owner,
                                   topic_description expected)
    : subscriber_{std::move(owner)},
      publishers_{*topic},
      size_{subscriber_->options.queue_size},
      when_full_{subscriber_->options.when_full},
      time_to_live_{subscriber_->options.time_to_live},
      topic_{std::move(topic)},
      expected_{std::move(expected)}
{
}

void subscriber_queue::set_ready(bool ready) noexcept
{
    if (std::exchange(ready_, ready) != ready) {
        ready ? ++subscriber_->ready : --subscriber_->ready;
    }
}

void subscriber_queue::skip(std::uint64_t count) noexcept
{
    offered_ += count;
    subscriber_->lost.fetch_add(count, std::memory_order_relaxed);
}

void subscriber_queue::end(act::error reason)
{
    set_ready(false);
    ending_ = reason;
    wake();
}

void subscriber_queue::wake_loop()
{
    sleeping_ = false;
    waker_.store(std::this_thread::get_id(), std::memory_order_relaxed);
    announce();
}

void subscriber_queue::leave() noexcept
{
    if (!std::exchange(left_, true)) {
        topic_->remove(*this);
    }
}

bool subscriber_queue::find_messages() noexcept
{
    consumer_.store(std::this_thread::get_id(), std::memory_order_relaxed);
    known_tail_ = tail_.load(std::memory_order_acquire);
    return has_known_message();
}

// Polling pays only if messages come close together, and from a thread that can run meanwhile.
bool subscriber_queue::is_streaming() const noexcept
{
    constexpr std::uint64_t shortest_stream = 4;
    return head_.load(std::memory_order_relaxed) - head_at_sleep_ >= shortest_stream &&
           waker_.load(std::memory_order_relaxed) != std::this_thread::get_id();
}

pulled subscriber_queue::poll_or_sleep()
{
    if (left_) {
        return pulled::none;
    }
    if (!is_streaming()) {
        return find_messages() ? pulled::item : go_to_sleep();
    }
    const time_point now = clock::now();
    if (now < next_look_) {
        return pulled::later;
    }
    next_look_ = now + poller::shared_memory_interval;
    if (find_messages()) {
        poller_.stop();
        return pulled::item;
    }
    if (!poller_.is_polling()) {
        poller_.start(now);
    }
    return poller_.keep_polling(now) ? pulled::later : go_to_sleep();
}

pulled subscriber_queue::go_to_sleep()
{
    poller_.stop();
    wait_queue::lock held = publishers_.acquire();
    if (find_messages()) {
        return pulled::item;
    }
    if (ending_) {
        held.unlock();
        finish(*ending_, offered_ - next_number_);
        return pulled::none;
    }
    sleeping_ = true;
    head_at_sleep_ = head_.load(std::memory_order_relaxed);
    publishers_.retry_waiters(
        // `offer_room` can miss a publisher that was just starting to wait.
        std::move(held));
    return pulled::none;
}

} // namespace act::detail
