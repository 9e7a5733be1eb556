#pragma once

#include <act/core/detail/inbox.hpp>
#include <act/core/detail/observer.hpp>
#include <act/core/detail/operation_table.hpp>
#include <act/core/detail/scheduler.hpp>
#include <act/core/detail/scope_stack.hpp>
#include <act/core/detail/shutdown_signal.hpp>
#include <act/core/statistics.hpp>

#include <memory>

namespace act::detail {

class cancellation;
class reclaimer;
class tracer;

/// Takes each operation from its start, through its answer, to its handler. It is the state behind
/// a demultiplexer, and outlives that, closed, for as long as a ticket or a handle points to it.
///
/// The rest is left to its parts. The two that every operation uses are its bases, and are inline.
/// Ending operations early, tracing them and freeing them after the close are in `lib/core`.
///
/// Members belong to the loop's thread, except where a comment says "any thread".
class dispatcher : public scheduler,
                   public operation_table,
                   public std::enable_shared_from_this<dispatcher> {
public:
    dispatcher(driver& outside, const limits& bounds);
    ~dispatcher();

    [[nodiscard]] detail::cancellation& cancellation() noexcept { return *cancellation_; }
    [[nodiscard]] detail::tracer& tracer() noexcept { return *tracer_; }
    /// Any thread.
    [[nodiscard]] detail::inbox& inbox() noexcept { return inbox_; }
    /// Any thread.
    [[nodiscard]] detail::shutdown_signal& shutdown_signal() noexcept { return shutdown_signal_; }

    [[nodiscard]] std::uint64_t pending() const noexcept { return started_ - finished_; }
    [[nodiscard]] statistics stats() const noexcept;
    void count_stale() noexcept { ++counts_.stale; }
    void count_shed() noexcept { ++counts_.shed; }

    void count_bytes(std::int64_t change) noexcept
    {
        counts_.bytes_in_use += static_cast<std::uint64_t>(change);
    }

    [[nodiscard]] std::size_t room() const noexcept
    {
        return in_use() < max_pending_ ? max_pending_ - in_use() : 0;
    }

    [[nodiscard]] std::uint64_t late_results() const noexcept { return late_results_; }
    [[nodiscard]] bool has_ready_work() const noexcept;

    [[nodiscard]] detail::observer* observer() const noexcept { return observer_; }
    void set_observer(detail::observer* watching) noexcept;

    void release_spare_memory() noexcept;

    void shutdown() noexcept;
    /// Destroys every handler uncalled. Tickets that are still out keep this object alive.
    void close() noexcept;

    // Starting (start.cpp)

    /// Starts an operation in `started`, whose handler and ops are in place. If memory runs out,
    /// it gives `started` back and throws.
    [[gnu::always_inline]] void admit(record& started, const options& chosen,
                                      record::flag_bits flags)
    {
        started.answer = answer::none;
        started.stop.store(errc{}, std::memory_order_relaxed);
        started.phase = phase::waiting;
        started.holder = holder::ticket;
        started.answered = false;
        started.flags = flags;
        started.annotation.store(0, std::memory_order_relaxed);
        if (chosen.timeout.is_set()) {
            deadlines().start(started, chosen.timeout);
        }
        const bool is_unusual = pending() >= fast_path_limit_;
        ++started_;
        if (is_unusual || chosen.parent || chosen.label || chosen.group.get() != nullptr)
            [[unlikely]] {
            admit_slowly(started, chosen.parent, chosen.group, chosen.label);
        }
        if (!in_turn()) [[unlikely]] {
            started_outside_turn();
        }
    }

    void admit(pointer_record& started, const options& chosen)
    {
        started.owner = this;
        if (!orphans().empty()) [[unlikely]] {
            orphans().distinguish(started);
        }
        pointers().add(started);
        admit(started, chosen, {.by_pointer = true, .held = true});
    }

    void started_outside_turn() noexcept;
    /// Whether `parent` is still open, and no `parent_scope` names another.
    [[nodiscard]] bool may_adopt_implicitly(token parent);
    [[nodiscard]] timeout time_left(token operation);
    void push_scope(scope_stack::entry& innermost) noexcept;
    void on_suspension() noexcept { scopes_.on_suspension(); }

    // Answering (answer.cpp)

    /// Takes back a ticket inside a turn. Its answer is in the record.
    void take_ticket(record& answered) noexcept
    {
        if (accept_if_plain(answered)) [[likely]] {
            push_ready(answered);
        } else {
            take_hooked_ticket(answered);
        }
    }

    /// Takes back a ticket from outside a turn, on any thread. `answered` is null for a caller's
    /// record if the inbox is closed.
    void post_ticket(record* answered, inbox::lock held) noexcept;
    void post_slot(record& answered) noexcept;

    /// Takes in what came from outside a turn.
    void collect() noexcept
    {
        if (unread_ != nullptr || !inbox_.empty()) {
            collect_messages();
        }
    }

    /// The record that a bare token may answer, or null, counted as stale. A null `type` is any.
    [[nodiscard]] record* find_answerable(token token, const void* type) noexcept;

    /// Ends an operation with an outcome that is not its ticket's, and tells the service.
    void force_outcome(record& target, forced_outcome outcome);

    bool cancel(token token) noexcept;
    bool cancel(record& target) noexcept;

    void set_hook(record& target, cancel_hook* hook) noexcept
    {
        if (target.hook == nullptr && !target.is_stopped()) [[likely]] {
            target.hook = hook;
        } else {
            replace_hook(target, hook);
        }
    }

    void set_paused(token token, bool paused);

    // Delivering (deliver.cpp)

    [[nodiscard]] const std::error_code& success() const noexcept { return success_; }

    /// The final error of a record that did not plainly succeed, which it also counts.
    [[nodiscard]] act::error settle_error(const record& ended) noexcept;

    /// Finishes an operation. True if its ticket is back, so that the record can be reused.
    template <bool WasAnswered = false>
    [[nodiscard, gnu::always_inline]] bool finish(record& ended) noexcept
    {
        ++finished_;
        if (ended.side_record != nullptr) [[unlikely]] {
            release_side_record(ended);
        }
        if (!WasAnswered && ended.holder == holder::ticket) [[unlikely]] {
            keep_for_ticket(ended);
            return false;
        }
        if (ended.has_item_queue()) [[unlikely]] {
            release_item_queue(ended);
        }
        return true;
    }

    /// For `~operation`: finishes a record whose handler would not have run anyway.
    [[nodiscard]] bool discard_if_muted(pointer_record& ended) noexcept;

    /// For `~operation`: finishes a record without calling its handler, and redirects its ticket to
    /// a prepared slot.
    void abandon(pointer_record& dying, record& placeholder) noexcept;

private:
    friend class turn;

    /// Ends an operation whose answer needs no other care. The caller then queues it.
    [[nodiscard]] static bool accept_if_plain(record& answered) noexcept
    {
        return answered.hook == nullptr && accept_whatever_hook(answered);
    }

    [[nodiscard]] static bool accept_whatever_hook(record& answered) noexcept
    {
        if (answered.is_stopped() || answered.has_item_queue() ||
            answered.answer >= answer::dropped) {
            return false;
        }
        answered.holder = holder::nobody;
        answered.answered = true;
        answered.phase = phase::ready;
        return true;
    }

    /// What counts against the limits.
    [[nodiscard]] std::uint64_t in_use() const noexcept { return pending() + kept_; }

    /// Leaves a slot that has no handler in use, until `release_delivered`.
    void keep_for_ticket(record& ended) noexcept
    {
        ended.phase = phase::delivered;
        ++kept_;
        fast_path_limit_ -= fast_path_limit_ != 0 ? 1 : 0;
    }

    [[nodiscard]] bool is_over_limit(bool is_child) const noexcept;
    void admit_slowly(record& started, token parent, group_ref group, label name);
    void undo_start(record& started) noexcept;
    [[nodiscard]] errc adopt(record& child, token parent);
    void update_fast_path_limit() noexcept;

    void take_hooked_ticket(record& answered) noexcept;
    void take_ticket_slowly(record& answered) noexcept;
    void replace_hook(record& target, cancel_hook* hook) noexcept;
    void collect_messages() noexcept;
    void handle_unread() noexcept;

    void release_side_record(record& ended) noexcept;
    static void release_item_queue(record& ended) noexcept;
    void release_delivered(record& ended) noexcept;

    // Every operation touches this cache line.
    alignas(64) std::uint64_t started_ = 0;
    std::uint64_t finished_ = 0;
    /// At most `max_pending_` less `kept_`, and zero while there is an observer or may be a scope,
    /// so that a start makes one test for them all. A start that finds it too low corrects it.
    std::uint64_t fast_path_limit_;
    scope_stack scopes_;
    const std::error_code success_;
    detail::observer* observer_ = nullptr;

    std::uint64_t max_pending_;
    /// With the headroom.
    std::uint64_t hard_limit_;
    /// Slots of operations that have finished, but whose tickets are still out.
    std::uint64_t kept_ = 0;
    /// Taken from the inbox. A member, because handling one message can lead to `collect` again.
    task* unread_ = nullptr;
    statistics counts_;
    std::uint64_t late_results_ = 0;
    const std::unique_ptr<detail::cancellation> cancellation_;
    const std::unique_ptr<detail::tracer> tracer_;
    const std::unique_ptr<reclaimer> reclaimer_;
    detail::inbox inbox_;
    detail::shutdown_signal shutdown_signal_;
};

} // namespace act::detail
