#pragma once

#include <act/topic/detail/buffer_pool.hpp>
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
class topic_state final : public waiting_line {
public:
    explicit topic_state(std::string name) : name_{std::move(name)} {}
    topic_state(const topic_state&) = delete;
    topic_state& operator=(const topic_state&) = delete;
    ~topic_state();

    [[nodiscard]] const std::string& name() const noexcept { return name_; }

    // Fixed once `open` has succeeded.
    [[nodiscard]] const topic_description& description() const noexcept { return *description_; }
    [[nodiscard]] buffer_pool& pool() const noexcept { return *pool_; }

    /// The first call says what the topic carries, and ends the subscriptions that expect something
    /// else. A later one must agree with it.
    [[nodiscard]] act::error open(const topic_description& offered);
    void close(act::error reason);
    [[nodiscard]] bool is_closed();

    void add(subscriber_queue& queue);
    void remove(subscriber_queue& queue) noexcept;
    [[nodiscard]] std::size_t subscribers();

    /// Waits in `line`, unless this thread runs a subscriber, and so might wait for itself.
    [[nodiscard]] act::error block_in(waiting_line& line, unique_function<errc()> attempt,
                                      timeout patience);

    /// Fails `work` if, after a fork, room in `line` may depend on a loop that is not `waiting` and
    /// whose thread is gone.
    [[nodiscard]] bool may_await(const waiting_line& line, const dispatcher* waiting,
                                 any_ticket& work)
    {
        return !epoch_.is_inherited() || may_await_after_fork(line, waiting, work);
    }

    // Under the lock

    [[nodiscard]] std::span<subscriber_queue* const> queues() const noexcept { return queues_; }

    /// An attempt that succeeds if a message can be published now.
    [[nodiscard]] errc check_room() noexcept
    {
        // From the one that was full last time, or each subscriber that leaves would cost a search.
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
    void enlist(subscriber_queue& queue);
    [[nodiscard]] bool may_await_after_fork(const waiting_line& line, const dispatcher* waiting,
                                            any_ticket& work);
    /// Whether room in `line` may depend on a subscriber that `fits`.
    [[nodiscard]] bool is_held_up_by(const waiting_line& line,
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
