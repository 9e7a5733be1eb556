#pragma once

#include <act/core/detail/group_state.hpp>
#include <act/core/detail/task.hpp>
#include <act/proactor/attempt_policies.hpp>
#include <act/proactor/initiator.hpp>

#include <cstddef>
#include <memory>
#include <optional>

namespace act::detail {

/// The combinators differ only in when a child starts, and in which child's end decides the
/// outcome.
struct combinator_plan {
    enum class goal : std::uint8_t { last_end, first_end, first_success };

    [[nodiscard]] static combinator_plan all(std::size_t count) noexcept;
    [[nodiscard]] static combinator_plan first(std::size_t count) noexcept;
    [[nodiscard]] static combinator_plan retry(const retry_policy& policy) noexcept;
    [[nodiscard]] static combinator_plan hedge(const hedge_policy& policy) noexcept;

    goal completes_on;
    /// From one child's start to the next, if none fails first.
    timeout stagger;
    /// How many children there are, and what follows a failure.
    retry_policy children;
    /// While another child is pending, a failure that this accepts does not count as an attempt.
    error_filter ignore_if = nullptr;
};

/// Runs the children of one operation, and ends it once all that were started have ended.
///
/// Each child's handler owns it, and so does the operation's cancel hook. So the caller's handler
/// outlives every child, even if the proactor does not.
///
/// As a task, it starts the children that are due. An `alarm` would cost an allocation.
class combinator : public std::enable_shared_from_this<combinator>, private task {
public:
    combinator(const initiator& loop, any_ticket work, const combinator_plan& plan);
    virtual ~combinator();

    /// `self` owns this object. Copying it costs less than `shared_from_this()`.
    void begin(const std::shared_ptr<combinator>& self);

    /// Any thread.
    [[nodiscard]] bool is_closed() const noexcept { return dispatcher_->is_closed(); }

protected:
    virtual void start_child(const std::shared_ptr<combinator>& self, const initiator& loop,
                             std::size_t index, const options& chosen) = 0;
    virtual void finish(any_ticket work, act::error error) = 0;

    /// Call it when a child ends. True if, so far, that child's outcome is the operation's.
    [[nodiscard]] bool record_outcome(act::error error);
    /// After `record_outcome`, once the child's event is stored.
    void child_ended();

private:
    class stop_hook;

    [[nodiscard]] bool may_start() const noexcept;
    void start_children(const std::shared_ptr<combinator>& self);
    void start_next_after(timeout pause) noexcept;
    void cancel_next_start() noexcept;
    [[nodiscard]] bool ignore_failure();
    void retry_after_failure();
    void decide() noexcept;
    void finish_if_idle();

    static const task_ops next_start_ops;

    any_ticket work_;
    std::shared_ptr<dispatcher> dispatcher_;
    /// Kept only while children may start, since a handle must not outlive the io_context.
    std::optional<initiator> loop_;
    combinator_plan plan_;
    group_state children_;
    std::size_t started_ = 0;
    std::size_t running_ = 0;
    std::size_t ended_ = 0;
    std::size_t succeeded_ = 0;
    act::error error_;
    bool decided_ = false;
};

} // namespace act::detail
