#include <act/topic/detail/subscriber_queue.hpp>

#include "topic/polling.hpp"

#include <act/topic/detail/topic_state.hpp>

namespace act::detail {

subscriber_queue::subscriber_queue(std::shared_ptr<topic_state> topic,
                                   std::shared_ptr<subscriber_state> owner,
                                   topic_description expected)
    : subscriber_{std::move(owner)},
      line_{*topic},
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

void subscriber_queue::wake_sleeper()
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

pulled subscriber_queue::look_further()
{
    if (left_) {
        return pulled::none;
    }
    if (!is_streaming()) {
        return find_messages() ? pulled::item : fall_asleep();
    }
    const time_point now = clock::now();
    if (now < next_look_) {
        return pulled::later;
    }
    next_look_ = now + poll_interval;
    if (find_messages()) {
        give_up_at_.reset();
        return pulled::item;
    }
    if (!give_up_at_) {
        give_up_at_ = now + poll_limit;
    }
    return now < *give_up_at_ ? pulled::later : fall_asleep();
}

pulled subscriber_queue::fall_asleep()
{
    give_up_at_.reset();
    waiting_line::lock held = line_.acquire();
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
    line_.serve(std::move(held)); // `offer_room` can miss a publisher that is just joining.
    return pulled::none;
}

} // namespace act::detail
