#pragma once

#include <act/topic/subscription.hpp>

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace act {

/// Where messages come from: an `act::bus`, an `act::topic`, or a connection to another process.
template <class Transport, class T>
concept topic_transport = std::copy_constructible<Transport> &&
                          requires(const Transport& transport, subscription<T> starting) {
                              transport.attach(std::move(starting));
                          };

struct subscriber_statistics {
    std::uint64_t received = 0;
    std::uint64_t overwritten = 0;
    std::uint64_t refused = 0;
    std::uint64_t expired = 0;
    /// Dropped in another process, for any reason, before they came to this queue.
    std::uint64_t lost = 0;

    [[nodiscard]] std::uint64_t dropped() const noexcept
    {
        return overwritten + refused + expired + lost;
    }
};

namespace detail {

[[nodiscard]] act::error check(const subscriber_options& chosen);
[[nodiscard]] subscriber_statistics statistics_of(const subscriber_state& counted) noexcept;

} // namespace detail

/// Subscribes to one topic, on any transport, and tells how that is going. It is a copyable handle:
/// destroying it ends nothing.
template <topic_data T>
class subscriber {
public:
    using executor_type = initiator::executor_type;

    template <topic_transport<T> Transport>
    subscriber(const initiator& loop, Transport transport, std::string topic,
               const subscriber_options& chosen = {})
        : state_{std::make_shared<detail::subscriber_state>(loop, std::move(topic), chosen)},
          attach_{[transport = std::move(transport)](subscription<T> starting) {
              transport.attach(std::move(starting));
          }}
    {
    }

    [[nodiscard]] executor_type get_executor() const noexcept
    {
        return state_->loop.get_executor();
    }

    /// Starts a subscription: one repeating operation, with an event for each message. It ends with
    /// no error when the topic closes, and as `errc::bad_arguments` if the topic has another type
    /// or pool. A handler that runs only once, such as a coroutine, gets the next message.
    ///
    /// Signature: `void(std::error_code, message<T>)`. A cancel or timeout discards what is queued.
    template <class Token = default_token>
    auto async_subscribe(Token&& token = {}) const
    {
        return state_->loop.template async<message<T>>(
            std::forward<Token>(token), [self = *this](ticket<message<T>> work) {
                work.default_label("subscription");
                if (const act::error invalid = detail::check(self.state_->options)) {
                    std::move(work).fail(invalid);
                } else {
                    self.attach_({self.state_, std::move(work)});
                }
            });
    }

    /// Whether what is published from now on will come here. Any thread.
    [[nodiscard]] bool is_ready() const noexcept { return state_->ready != 0; }

    /// Over all the subscriptions that it has started. Any thread.
    [[nodiscard]] subscriber_statistics stats() const noexcept
    {
        return detail::statistics_of(*state_);
    }

private:
    std::shared_ptr<detail::subscriber_state> state_;
    std::function<void(subscription<T>)> attach_;
};

} // namespace act
