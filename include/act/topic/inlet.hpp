#pragma once

#include <act/core/alarm.hpp>
#include <act/topic/detail/message_queue.hpp>

#include <memory>
#include <string>
#include <utility>

namespace act {

/// An `inlet` without its type.
class any_inlet {
public:
    any_inlet(const any_inlet&) = delete;
    any_inlet& operator=(const any_inlet&) = delete;

    [[nodiscard]] const initiator& loop() const noexcept { return subscriber_->loop; }
    [[nodiscard]] const std::string& topic() const noexcept { return subscriber_->topic; }
    [[nodiscard]] const subscriber_options& options() const noexcept
    {
        return subscriber_->options;
    }

    /// The parent for the transport's own operations, which then stop with the subscription.
    [[nodiscard]] act::token token() const noexcept { return token_; }

    /// Makes the subscriber ready. False if it expects something else, and so has ended.
    [[nodiscard]] bool open(const topic_description& offered);

    /// Counts messages that were lost on the way, which the subscriber sees as a gap.
    void skip(std::uint64_t count);

    /// Pauses the repeating operation `source` for as long as the subscriber pushes back.
    void throttle(act::token source);

    /// Ends the subscription, once the handler has had what is queued.
    void close(act::error reason) { state_->close(reason); }

protected:
    any_inlet(std::shared_ptr<detail::subscriber_state> subscriber, act::token token);
    ~any_inlet() { close(errc::abandoned); }

    std::shared_ptr<detail::topic_state> state_;
    /// Wakes the subscriber only when all that has arrived is queued. A slow handler would
    /// otherwise work through a backlog that its policy says to drop.
    alarm waker_;

private:
    std::shared_ptr<detail::subscriber_state> subscriber_;
    act::token token_;
};

/// A transport's way into one subscription. It applies the subscriber's queue size, policy and time
/// to live, and keeps its counts, just as a local topic does. It belongs to the subscriber's loop.
template <class T>
class inlet final : public any_inlet {
public:
    explicit inlet(subscription<T> starting) : any_inlet{starting.subscriber, starting.work.token()}
    {
        detail::message_queue<T>::attach(state_, std::move(starting));
    }

    /// Queues a message, whose age counts from `published`, or from now if that is not set. If the
    /// subscriber pushes back and the transport does not `throttle`, it is counted as refused.
    void put(T data, time_point published = {})
    {
        detail::queued<T> message(std::move(data));
        detail::overwritten<T> replaced;
        const auto held = state_->acquire();
        if (!state_->queues().empty()) {
            static_cast<detail::message_queue<T>*>(state_->queues().front())
                ->put(std::move(message), published, replaced);
            waker_.at_end_of_turn();
        }
    }
};

} // namespace act
