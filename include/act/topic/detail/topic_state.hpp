#pragma once

#include <act/topic/buffer.hpp>
#include <act/topic/detail/subscriber_queue.hpp>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace act::detail {

/// One topic, without its type: who subscribes, and who waits to publish. Any thread.
///
/// Subscribers may come before it is opened. From then on, all its queues are of its type.
class topic_state final : public wait_queue {
public:
    explicit topic_state(std::string name) : name_{std::move(name)} {}
    topic_state(const topic_state&) = delete;
    topic_state& operator=(const topic_state&) = delete;
    ~topic_state();

    [[nodiscard]] const std::string& name() const noexcept { return name_; }

    // Fixed once `open` has succeeded.
    [[nodiscard]] const topic_description& description() const noexcept { return *description_; }

    /// The first call says what the topic carries, and ends the subscriptions that expect something
    /// else. A later one must agree with it.
    [[nodiscard]] act::error open(const topic_description& offered);
    void close(act::error reason);
    [[nodiscard]] bool is_closed();

    void add(subscriber_queue& queue);
    void remove(subscriber_queue& queue) noexcept;
    [[nodiscard]] std::size_t subscribers();

    /// Makes an attempt, and blocks for it if `max_wait` is set.
    template <class Attempt>
    [[nodiscard]] act::error try_or_block(wait_queue& waiters, Attempt attempt, timeout max_wait)
    {
        const errc outcome = waiters.try_now(attempt);
        if (outcome == errc::overloaded && max_wait.is_set()) [[unlikely]] {
            return block_in(waiters, attempt, max_wait);
        }
        return code_of(outcome);
    }

    /// Fails `work` if, after a fork, room in `waiters` may depend on another loop than the
    /// ticket's, since that loop's thread is gone.
    [[nodiscard]] bool may_await(const wait_queue& waiters, any_ticket& work)
    {
        return !epoch_.is_inherited() || may_await_after_fork(waiters, work);
    }

    // For a topic of buffers.
    [[nodiscard]] act::error loan(std::size_t size, loaned_buffer& loaned, timeout max_wait);
    void loan(std::size_t size, ticket<loaned_buffer> work);

    // Under the lock

    [[nodiscard]] std::span<subscriber_queue* const> queues() const noexcept { return queues_; }

    /// An attempt that succeeds if a message can be published now.
    [[nodiscard]] errc check_room() noexcept
    {
        // It starts at the one that was last full. Otherwise each subscriber that leaves would
        // cost a whole search.
        std::size_t index = last_full_;
        for (std::size_t left = queues_.size(); left != 0; --left, ++index) {
            index = index < queues_.size() ? index : 0;
            if (queues_[index]->pushes_back()) {
                last_full_ = index;
                return errc::overloaded;
            }
        }
        return closed_ ? errc::shut_down : errc{};
    }

private:
    /// Adds it to the list, or else ends its subscription.
    void add_or_end(subscriber_queue& queue);
    /// Waits in `waiters`, unless this thread runs a subscriber, and so might wait for itself.
    [[nodiscard]] act::error block_in(wait_queue& waiters, unique_function<errc()> attempt,
                                      timeout max_wait);
    [[nodiscard]] bool may_await_after_fork(const wait_queue& waiters, any_ticket& work);
    /// Whether room in `waiters` may depend on a subscriber that `fits`.
    [[nodiscard]] bool is_held_up_by(const wait_queue& waiters,
                                     const unique_function<bool(const subscriber_queue&)>& fits);

    std::vector<subscriber_queue*> queues_;
    std::size_t last_full_ = 0;
    std::optional<act::error> closed_;
    process_epoch epoch_;
    std::string name_;
    std::optional<topic_description> description_;
    std::shared_ptr<buffer_pool> pool_;
};

} // namespace act::detail
