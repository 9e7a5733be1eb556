#pragma once

#include <act/core/detail/dispatcher.hpp>

#include <cstddef>
#include <vector>

namespace act::detail {

/// Ends operations early, and passes that down the tree of parents and children to the services.
///
/// A service may hold the caller's memory. The handler of its operation then waits for the ticket,
/// and so does the handler of each ancestor that ended early, since the memory may be theirs.
class cancellation {
public:
    explicit cancellation(dispatcher& loop) noexcept : loop_{loop} {}

    /// Ends an operation early. Its service and children hear at the next `notify`.
    bool stop(record& target, errc reason) noexcept;
    void stop_children(side_record& parent, errc reason) noexcept;

    void notify() noexcept;
    void notify_unless_deeply_nested() noexcept;
    [[nodiscard]] bool has_unnotified() const noexcept { return !stopped_.empty(); }
    [[nodiscard]] bool is_notifying() const noexcept { return depth_ != 0; }

    /// Makes sure that the next `stop` allocates nothing.
    void reserve();
    void clear() noexcept;
    /// Only while nothing is unnotified.
    void release_spare_memory() noexcept;

    void hold(record& target) noexcept;

    /// Queues the handler, unless children that were told to stop still hold the caller's memory.
    void make_ready(record& ended) noexcept
    {
        if (!ended.has_holding_children() || !waits_for_children(ended)) [[likely]] {
            ended.phase = phase::ready;
            loop_.push_ready(ended);
        }
    }

    /// Takes a finished operation out of the tree.
    void detach(side_record& finished) noexcept;

private:
    void queue_notification(record& target) noexcept;
    /// If `ended` ended early, takes it off the queue until its holding children have finished.
    bool waits_for_children(record& ended) noexcept;

    dispatcher& loop_;
    /// A queue in place of recursion, since a chain may be a million deep.
    std::vector<record*> stopped_;
    std::size_t next_ = 0;
    unsigned depth_ = 0;
};

} // namespace act::detail
