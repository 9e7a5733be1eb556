#pragma once

#include <act/proactor/detail/await_safety.hpp>
#include <act/topic/detail/message_queue.hpp>

#include <concepts>
#include <memory>
#include <string>
#include <utility>

namespace act {

class bus;

/// A publisher's handle to a topic, from `bus.open`. Copies are cheap, and any thread may use them.
///
/// A message goes to all subscribers or to none, and they all see the same order. Errors:
/// - `errc::shut_down`: the topic is closed;
/// - `errc::too_large`: a buffer is over the topic's largest size;
/// - `std::errc::resource_deadlock_would_occur`: the call would block a subscriber's thread;
/// - `errc::unsupported`: it would wait for a subscription from before a `fork`.
template <topic_data T>
class topic {
    static constexpr bool has_pool = std::same_as<T, buffer>;

public:
    [[nodiscard]] const std::string& name() const noexcept { return state_->name(); }
    [[nodiscard]] const topic_description& description() const { return state_->description(); }
    [[nodiscard]] std::size_t subscribers() const { return state_->subscribers(); }

    /// Gives `errc::overloaded` if a subscriber pushes back. An error leaves `data` as it was.
    [[nodiscard]] act::error try_publish(T&& data) const { return send(std::move(data), {}); }
    [[nodiscard]] act::error try_publish(const T& data) const { return send(data, {}); }

    /// Blocks while a subscriber pushes back, or gives `errc::timed_out`.
    [[nodiscard]] act::error publish(T&& data, timeout max_wait = timeout::never()) const
    {
        return send(std::move(data), max_wait);
    }

    [[nodiscard]] act::error publish(const T& data, timeout max_wait = timeout::never()) const
    {
        return send(data, max_wait);
    }

    /// Waits on `loop` while a subscriber pushes back. Messages keep the order of their calls.
    ///
    /// Signature: `void(std::error_code)`. After a cancel or timeout, an error means that nobody
    /// got the message.
    template <std::convertible_to<T> Data = T, class Token = default_token>
    auto async_publish(const initiator& loop, Data&& data, Token&& token = {}) const
    {
        detail::require_await_safe<Token, Data>();
        return loop.async<void>(
            std::forward<Token>(token),
            [state = state_](ticket<void> work, T given) {
                work.default_label("publish ", state->name());
                if (!fits(*state, given)) {
                    std::move(work).fail(errc::too_large);
                    return;
                }
                if (!state->may_await(*state, work)) {
                    return;
                }
                state->await(std::move(work),
                             [&to = *state, kept = detail::queued<T>(std::move(given)),
                              replaced = detail::overwritten<T>{}](detail::no_value&) mutable {
                                 return deliver(to, std::move(kept), replaced);
                             });
            },
            static_cast<T>(std::forward<Data>(data)));
    }

    /// Replaces `loaned` with `size` bytes from the pool, or gives `errc::overloaded`.
    [[nodiscard]] act::error try_loan(std::size_t size, loaned_buffer& loaned) const
        requires has_pool
    {
        return loan(size, loaned, {});
    }

    /// Blocks while the pool is empty, or gives `errc::timed_out`.
    [[nodiscard]] act::error loan(std::size_t size, loaned_buffer& loaned,
                                  timeout max_wait = timeout::never()) const
        requires has_pool
    {
        return state_->loan(size, loaned, max_wait);
    }

    /// Waits on `loop` while the pool is empty.
    ///
    /// Signature: `void(std::error_code, loaned_buffer)`. A cancelled wait takes no block.
    template <class Token = default_token>
    auto async_loan(const initiator& loop, std::size_t size, Token&& token = {}) const
        requires has_pool
    {
        return loop.async<loaned_buffer>(std::forward<Token>(token),
                                         [state = state_, size](ticket<loaned_buffer> work) {
                                             state->loan(size, std::move(work));
                                         });
    }

    /// Ends the topic for all its publishers. Each subscriber gets what it has queued, and then a
    /// final event with no error. The name can be opened afresh.
    void close() const { state_->close({}); }

    /// A topic is the transport of its own subscribers.
    void attach(subscription<T> starting) const
    {
        detail::message_queue<T>::attach(state_, std::move(starting));
    }

private:
    friend class bus;

    explicit topic(std::shared_ptr<detail::topic_state> state) noexcept : state_{std::move(state)}
    {
    }

    static bool fits([[maybe_unused]] const detail::topic_state& state,
                     [[maybe_unused]] const T& data) noexcept
    {
        if constexpr (has_pool) {
            return data.size() <= state.description().buffers.max_size;
        } else {
            return true;
        }
    }

    /// Under the topic's lock. The last subscriber gets the original, and the others get copies.
    template <class Data>
    static errc deliver(detail::topic_state& state, Data&& data, detail::overwritten<T>& replaced)
    {
        const errc refusal = state.check_room();
        const auto queues = state.queues();
        if (refusal != errc{} || queues.empty()) {
            return refusal;
        }
        time_point published;
        const auto give = [&](detail::subscriber_queue* queue, auto&& given) {
            static_cast<detail::message_queue<T>*>(queue)->put(std::forward<decltype(given)>(given),
                                                               published, replaced);
            queue->wake();
        };
        for (detail::subscriber_queue* const queue : queues.first(queues.size() - 1)) {
            give(queue, std::as_const(data));
        }
        give(queues.back(), std::forward<Data>(data));
        return {};
    }

    template <class Data>
    act::error send(Data&& data, timeout max_wait) const
    {
        if (!fits(*state_, data)) {
            return errc::too_large;
        }
        detail::overwritten<T> replaced;
        if constexpr (detail::queued_in_place<T>) {
            return state_->try_or_block(
                *state_, [&] { return deliver(*state_, std::forward<Data>(data), replaced); },
                max_wait);
        } else {
            detail::shared_message<T> message{std::forward<Data>(data)};
            act::error refusal = state_->try_or_block(
                *state_, [&] { return deliver(*state_, std::move(message), replaced); }, max_wait);
            if constexpr (!std::is_reference_v<Data>) {
                if (refusal) {
                    std::move(message).assign_to(data); // NOLINT(bugprone-use-after-move)
                }
            }
            return refusal;
        }
    }

    std::shared_ptr<detail::topic_state> state_;
};

} // namespace act
