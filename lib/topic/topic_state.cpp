#include <act/topic/detail/topic_state.hpp>

#include "proactor/waiting.hpp"
#include "topic/buffer_pool.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

namespace act::detail {
namespace {

/// How long a publisher waits for another thread to run a loop that its own thread ran last.
constexpr std::chrono::seconds take_over_time{3};

act::error compare(const std::string& name, const topic_description& actual,
                   const topic_description& wanted)
{
    const bool both_local = actual.local_type != nullptr && wanted.local_type != nullptr;
    if (both_local ? *actual.local_type != *wanted.local_type : actual.type != wanted.type) {
        return explain(errc::bad_arguments, fmt::format("topic '{}' carries {}, not {}", name,
                                                        actual.type, wanted.type));
    }
    if (wanted.buffers != buffer_settings{} && wanted.buffers != actual.buffers) {
        return explain(errc::bad_arguments,
                       fmt::format("topic '{}' has {} blocks of {} bytes, not {} of {}", name,
                                   actual.buffers.blocks, actual.buffers.max_size,
                                   wanted.buffers.blocks, wanted.buffers.max_size));
    }
    return {};
}

} // namespace

topic_state::~topic_state()
{
    if (pool_) {
        pool_->close();
    }
}

act::error topic_state::open(const topic_description& offered)
{
    const lock held = acquire();
    if (description_) {
        return compare(name_, *description_, offered);
    }
    if (offered.local_type != nullptr && *offered.local_type == typeid(buffer)) {
        pool_ = std::make_shared<buffer_pool>(offered.buffers);
        if (closed_) {
            pool_->close();
        }
    }
    std::vector<subscriber_queue*> staying;
    staying.reserve(queues_.size()); // So that the loop below cannot throw halfway.
    description_ = offered;
    for (subscriber_queue* const queue : std::exchange(queues_, std::move(staying))) {
        add_or_end(*queue);
    }
    return {};
}

void topic_state::add_or_end(subscriber_queue& queue)
{
    if (description_) {
        if (const act::error mismatch = compare(name_, *description_, queue.expected())) {
            queue.end(mismatch);
            return;
        }
    }
    if (closed_) {
        queue.end(*closed_);
        return;
    }
    queue.position = queues_.size();
    queues_.push_back(&queue);
    queue.set_ready(description_.has_value());
}

void topic_state::close(act::error reason)
{
    lock held = acquire();
    if (closed_) {
        return;
    }
    closed_ = reason;
    for (subscriber_queue* const queue : std::exchange(queues_, {})) {
        queue->end(reason);
    }
    const std::shared_ptr<buffer_pool> pool = pool_;
    retry_waiters(std::move(held));
    if (pool) {
        pool->close();
    }
}

bool topic_state::is_closed()
{
    const lock held = acquire();
    return closed_.has_value();
}

void topic_state::add(subscriber_queue& queue)
{
    const lock held = acquire();
    add_or_end(queue);
}

void topic_state::remove(subscriber_queue& queue) noexcept
{
    lock held = acquire();
    if (queue.position < queues_.size() && queues_[queue.position] == &queue) {
        queues_.back()->position = queue.position;
        queues_[queue.position] = queues_.back();
        queues_.pop_back();
    }
    queue.set_ready(false);
    retry_waiters(std::move(held));
}

std::size_t topic_state::subscribers()
{
    const lock held = acquire();
    return queues_.size();
}

act::error topic_state::loan(std::size_t size, loaned_buffer& loaned, timeout max_wait)
{
    loaned = {};
    if (size > description().buffers.max_size) {
        return errc::too_large;
    }
    return try_or_block(*pool_, [&] { return pool_->lend(size, loaned); }, max_wait);
}

void topic_state::loan(std::size_t size, ticket<loaned_buffer> work)
{
    work.default_label("loan ", name_);
    if (size > description().buffers.max_size) {
        std::move(work).fail(errc::too_large);
    } else if (may_await(*pool_, work)) {
        pool_->await(std::move(work), [&pool = *pool_, size](loaned_buffer& loaned) {
            return pool.lend(size, loaned);
        });
    }
}

act::error topic_state::block_in(wait_queue& waiters, unique_function<errc()> attempt,
                                 timeout max_wait)
{
    {
        const lock held = acquire();
        for (const subscriber_queue* const queue : queues_) {
            if (queue->is_inherited()) {
                return inherited_error("topic");
            }
            if (const act::error deadlock = check_may_block(queue->loop())) {
                return deadlock;
            }
        }
    }
    const auto is_consumed_here = [&] {
        return is_held_up_by(waiters, std::mem_fn(&subscriber_queue::was_last_read_here));
    };
    const time_point began = clock::now();
    const time_point deadline = max_wait.after(began);
    // This thread last ran a subscriber that holds it up. Before `io.run()`, or between calls of
    // `spin_once`, another thread may yet run that loop. So wait a while before reporting a
    // deadlock.
    if (deadline > began + take_over_time && is_consumed_here()) {
        act::error outcome = waiters.block([&] { return attempt(); }, take_over_time);
        if (outcome != errc::timed_out) {
            return outcome;
        }
        if (is_consumed_here()) {
            return {std::make_error_code(std::errc::resource_deadlock_would_occur),
                    "act: a subscriber waits for this thread to run its loop: use async_publish, "
                    "try_publish or their loans"};
        }
        max_wait = max_wait.is_finite() ? deadline - clock::now() : max_wait;
    }
    return waiters.block(std::move(attempt), max_wait);
}

bool topic_state::may_await_after_fork(const wait_queue& waiters, any_ticket& work)
{
    const bool would_hang = is_held_up_by(waiters, [&work](const subscriber_queue& queue) {
        return queue.is_inherited() && !queue.loop().issued(work);
    });
    if (would_hang) {
        std::move(work).fail(inherited_error("topic"));
    }
    return !would_hang;
}

bool topic_state::is_held_up_by(const wait_queue& waiters,
                                const unique_function<bool(const subscriber_queue&)>& fits)
{
    const lock held = acquire();
    // Any queued buffer keeps its block from the pool, but only a full queue holds up a message.
    return std::ranges::any_of(queues_, [&](subscriber_queue* queue) {
        return (&waiters == this ? queue->pushes_back() : !queue->is_empty()) && fits(*queue);
    });
}

} // namespace act::detail
