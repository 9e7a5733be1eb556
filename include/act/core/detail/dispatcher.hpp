#pragma once

#include <act/core/detail/block_pool.hpp>
#include <act/core/detail/deadline_wheel.hpp>
#include <act/core/detail/end_notice.hpp>
#include <act/core/detail/inbox.hpp>
#include <act/core/detail/observer.hpp>
#include <act/core/detail/orphans.hpp>
#include <act/core/detail/pointer_index.hpp>
#include <act/core/detail/record.hpp>
#include <act/core/detail/scope_stack.hpp>
#include <act/core/detail/slot_table.hpp>
#include <act/core/statistics.hpp>

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

namespace act::detail {

/// The dispatcher whose turn this thread is in. A ticket that finds its own here needs no atomics.
[[gnu::visibility("default")]] inline constinit thread_local dispatcher* current_dispatcher =
    nullptr;

/// Identifies this thread, in every shared library alike.
[[nodiscard]] inline const void* this_thread() noexcept
{
    return __builtin_thread_pointer();
}

/// The state behind a demultiplexer, with no types in it. It outlives its demultiplexer, closed,
/// for as long as a ticket or a handle points to it.
///
/// Members belong to the loop's thread, except where a comment says "any thread".
class dispatcher : public std::enable_shared_from_this<dispatcher> {
public:
    dispatcher(driver& outside, const limits& bounds);

    [[nodiscard]] bool in_turn() const noexcept { return current_dispatcher == this; }
    /// Any thread.
    [[nodiscard]] bool is_closed() const noexcept
    {
        return closed_.load(std::memory_order_relaxed);
    }

    /// Any thread.
    [[nodiscard]] bool is_shut_down() const noexcept
    {
        return shut_down_.load(std::memory_order_relaxed);
    }

    [[nodiscard]] time_point now() const noexcept { return closed_ ? last_tick_ : driver_.now(); }
    [[nodiscard]] std::uint64_t pending() const noexcept { return started_ - finished_; }
    [[nodiscard]] statistics stats() const noexcept;
    void count_stale() noexcept { ++counts_.stale; }

    void fill_random(std::span<std::byte> bytes) const
    {
        closed_ ? fill_from_system(bytes) : driver_.fill_random(bytes);
    }

    [[nodiscard]] std::uint64_t random_bits() const
    {
        std::uint64_t bits = 0;
        fill_random(std::as_writable_bytes(std::span{&bits, 1}));
        return bits;
    }

    [[nodiscard]] block_pool& pool() noexcept { return pool_; }
    [[nodiscard]] slot_table& slots() noexcept { return slots_; }
    /// Any thread.
    [[nodiscard]] detail::inbox& inbox() noexcept { return inbox_; }
    /// Any thread.
    [[nodiscard]] detail::end_notice& end_notice() noexcept { return end_notice_; }

    // Starting (start.cpp)

    /// Stops the program if this thread is not the loop's, before it can do harm.
    void check_thread() const noexcept
    {
        if (!in_turn()) [[unlikely]] {
            check_thread_outside_turn();
        }
    }

    /// For the driver, on any thread: it need not be asked about this thread again.
    void trust(const void* thread) noexcept
    {
        trusted_thread_.store(thread, std::memory_order_relaxed);
    }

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
            start_timeout(started, chosen.timeout);
        }
        const bool is_unusual = pending() >= plain_below_;
        ++started_;
        if (is_unusual || chosen.parent || chosen.label || chosen.group.get() != nullptr)
            [[unlikely]] {
            relate(started, chosen.parent, chosen.group, chosen.label);
        }
        if (!in_turn()) [[unlikely]] {
            started_outside_turn();
        }
    }

    void admit(pointer_record& started, const options& chosen)
    {
        started.owner = this;
        if (!orphans_.empty()) [[unlikely]] {
            orphans_.distinguish(started);
        }
        pointers_.add(started);
        admit(started, chosen, {.by_pointer = true, .held = true});
    }

    /// Reading the clock costs more than all the rest of an operation, and a cached reading would
    /// fire early. So a timeout stays a length until the turn ends, and one reading serves them
    /// all.
    void start_timeout(record& timed, timeout length) noexcept
    {
        timed.flags.timed = true;
        timed.deadline = length.duration();
        if (length.is_finite()) {
            unstamped_.push_back(timed);
        }
    }

    void started_outside_turn() noexcept;

    [[nodiscard]] timeout time_left(const record& of) const noexcept
    {
        if (!of.flags.timed) {
            return {};
        }
        return of.flags.stamped ? of.deadline - now().time_since_epoch() : of.deadline;
    }

    void push_scope(scope_stack::entry& innermost) noexcept;
    void on_suspension() noexcept { scopes_.on_suspension(); }

    [[nodiscard]] unique_function<bool()> watch_handler()
    {
        return closed_ ? unique_function<bool()>{} : driver_.watch_handler();
    }

    // Answering (answer.cpp)

    /// Takes back a ticket inside a turn. Its answer is in the record.
    void take_ticket(record& answered) noexcept
    {
        if (accept_if_plain(answered)) [[likely]] {
            ready_.push_back(answered);
        } else {
            take_ticket_slowly(answered);
        }
    }

    /// Takes back a ticket from outside a turn, on any thread. `answered` is null for a caller's
    /// record if the inbox is closed.
    void mail_ticket(record* answered, inbox::lock held) noexcept;
    void mail_slot(record& answered) noexcept;

    /// Takes in what came from outside a turn.
    void collect() noexcept
    {
        if (letters_ != nullptr || !inbox_.empty()) {
            collect_letters();
        }
    }

    /// The record that a bare token may answer, or null, counted as stale. A null `type` is any.
    [[nodiscard]] record* find_answerable(token token, const void* type) noexcept;

    /// Ends an operation with an outcome that is not its ticket's, and tells the service.
    void overrule(record& target, verdict outcome);

    void hold(record& target) noexcept;

    void set_hook(record& target, cancel_hook* hook) noexcept
    {
        if (target.hook == nullptr && !target.is_stopped()) [[likely]] {
            target.hook = hook;
        } else {
            replace_hook(target, hook);
        }
    }

    void set_paused(token token, bool paused);
    void feed_drained(record& target) noexcept;

    // Stopping (stop.cpp)

    bool cancel(token token) noexcept;
    bool cancel(record& target) noexcept;
    void shutdown() noexcept;

    /// Ends an operation early. Its service and children hear at the next `notify_stopped`.
    bool stop(record& target, errc reason) noexcept;
    void notify_stopped() noexcept;
    [[nodiscard]] bool is_notifying() const noexcept { return notify_depth_ != 0; }

    // Delivering (deliver.cpp)

    [[nodiscard]] static bool succeeded_plainly(const record& ended) noexcept
    {
        return ended.answered && ended.answer == answer::value && !ended.is_stopped();
    }

    [[nodiscard]] const std::error_code& success() const noexcept { return success_; }

    /// The final error of a record that did not plainly succeed, which it also counts.
    [[nodiscard]] act::error settle_error(const record& ended) noexcept;

    /// Finishes an operation. True if its ticket is back, so that the record can be reused.
    template <bool WasAnswered = false>
    [[nodiscard, gnu::always_inline]] bool finish(record& ended) noexcept
    {
        ++finished_;
        if (ended.extras != nullptr) [[unlikely]] {
            release_extras(ended);
        }
        if (!WasAnswered && ended.holder == holder::ticket) [[unlikely]] {
            ended.phase = phase::delivered;
            return false;
        }
        if (ended.has_feed()) [[unlikely]] {
            release_feed(ended);
        }
        return true;
    }

    void release(pointer_record& ended) noexcept
    {
        pointers_.remove(ended);
        ended.phase = phase::idle;
    }

    /// For `~operation`: finishes a record whose handler would not have run anyway.
    [[nodiscard]] bool discard_if_muted(pointer_record& ended) noexcept;

    // Unwinding (orphans.cpp)

    /// For `~operation`: finishes a record unheard, and has its ticket answer to a prepared slot.
    void abandon(pointer_record& dying, record& stand_in) noexcept;

    /// In a turn, or under the inbox's lock.
    [[nodiscard]] const detail::orphans& orphans() const noexcept { return orphans_; }

    // Turns (turn.cpp)

    /// Marks this thread as in a turn. Its end stamps new deadlines, even after an exception.
    class turn {
    public:
        explicit turn(dispatcher& owner) noexcept;
        turn(const turn&) = delete;
        turn& operator=(const turn&) = delete;
        ~turn();

        /// Finds the deadlines that have passed.
        void read_clock() noexcept;
        /// Runs a bounded number of handlers, then the tasks deferred to the turn's end.
        void dispatch();

    private:
        dispatcher& owner_;
        dispatcher* outer_;
        scope_stack outer_scopes_;
    };

    /// Whether this thread is in a turn, however deeply another loop is nested in it.
    [[nodiscard]] bool turn_is_on_this_thread() const noexcept;
    [[nodiscard]] bool has_ready_work() const noexcept;
    [[nodiscard]] std::optional<time_point> next_deadline() noexcept;

    void request_turn() noexcept
    {
        if (!in_turn() && !turn_requested_ && !closed_) {
            turn_requested_ = true;
            driver_.wake();
        }
    }

    /// For the driver, when it acts on a wake.
    void forget_turn_request() noexcept { turn_requested_ = false; }

    void run_soon(task& work) noexcept;
    void run_at(task& work, time_point when) noexcept;
    void run_at_end_of_turn(task& work) noexcept;
    void run_at_shutdown(task& work) noexcept;
    void run_at_close(task& work) noexcept { at_close_.push_back(work); }

    // Observing (observe.cpp)

    [[nodiscard]] detail::observer* observer() const noexcept { return observer_; }
    void set_observer(detail::observer* watching) noexcept;

    /// Has `observer::fell_idle` follow the operations that started before the observer, too.
    void observe_earlier_endings();

    /// Null unless `operation` is pending, and started under an observer.
    [[nodiscard]] observation* observed(token operation);

    [[nodiscard]] std::uint64_t trace_bits() const { return closed_ ? 0 : driver_.trace_bits(); }

    trace_context exchange_implicit_context(const trace_context& cause) noexcept
    {
        return std::exchange(implicit_context_, cause);
    }

    /// `visit` must start and end nothing.
    template <class Visit>
    void for_each_pending(Visit visit)
    {
        if (closed_) {
            return;
        }
        slots_.for_each_in_use([&](record& slot) {
            if (slot.phase != phase::delivered) {
                visit(slot);
            }
        });
        pointers_.for_each(visit);
    }

    // Closing (close.cpp)

    /// Destroys every handler uncalled. Tickets that are still out keep this object alive.
    void close() noexcept;

private:
    /// Ends an operation whose answer needs no other care. The caller then queues it.
    [[nodiscard]] static bool accept_if_plain(record& answered) noexcept
    {
        if (answered.is_stopped() || answered.hook != nullptr || answered.has_feed() ||
            answered.answer >= answer::dropped) {
            return false;
        }
        answered.holder = holder::nobody;
        answered.answered = true;
        answered.phase = phase::ready;
        return true;
    }

    /// Queues the handler, unless children that were told to stop still hold the caller's memory.
    void make_ready(record& ended) noexcept
    {
        if (!ended.has_holding_children() || !waits_for_children(ended)) [[likely]] {
            ended.phase = phase::ready;
            ready_.push_back(ended);
        }
    }

    /// If `ended` ended early, takes it off the queue until its holding children have finished.
    bool waits_for_children(record& ended) noexcept;
    void count_as_holding(extras& holder) noexcept;
    void leave_parent(extras& finished) noexcept;
    void cancel_children(extras& parent) noexcept;

    void check_thread_outside_turn() const noexcept;
    void relate(record& started, token parent, group_ref group, label name);
    void withdraw(record& started) noexcept;
    [[nodiscard]] errc adopt(record& child, token parent);
    void inherit_deadline(record& child, const record& parent) noexcept;
    [[nodiscard]] record* find_any(token token);
    extras& extras_of(record& owner);
    void begin_observing(record& started, token parent, label name);
    void report_end(const record& ended) noexcept;

    void destroy_extras(extras* released, bool observed) noexcept
    {
        observed ? pool_.destroy(static_cast<observed_extras*>(released)) : pool_.destroy(released);
    }

    void take_ticket_slowly(record& answered) noexcept;
    void replace_hook(record& target, cancel_hook* hook) noexcept;
    void collect_letters() noexcept;
    void open_letters() noexcept;
    void notify_unless_deeply_nested() noexcept;

    void release_extras(record& ended) noexcept;
    static void release_feed(record& ended) noexcept;
    void release_delivered(record& ended) noexcept;

    void update_plain_limit() noexcept;
    void note_stopped(record& target) noexcept;
    void tidy_after_task() noexcept;
    void tick() noexcept;
    void expire_due() noexcept;
    void enqueue(task_list& queue, task& work) noexcept;

    void strip(record& dead) noexcept;
    void destroy_handlers() noexcept;
    void bury_returned(inbox::lock held) noexcept;

    // Touched by every operation.
    slot_table slots_;
    task_list ready_;
    task_list unstamped_;
    std::uint64_t started_ = 0;
    std::uint64_t finished_ = 0;
    /// `max_pending_`, or zero while there is an observer or may be a scope: one test serves for
    /// all.
    std::uint64_t plain_below_;
    scope_stack scopes_;
    const std::error_code success_;
    std::atomic<bool> closed_ = false;
    std::atomic<bool> shut_down_ = false;
    bool turn_requested_ = false;
    /// A task has stopped an operation, or made a scope.
    bool needs_tidying_ = false;

    detail::orphans orphans_;

    driver& driver_;
    std::uint64_t max_pending_;
    detail::observer* observer_ = nullptr;
    trace_context implicit_context_;
    /// Identifies the thread that is in a turn.
    std::atomic<const void*> turn_thread_ = nullptr;
    std::atomic<const void*> trusted_thread_ = nullptr;
    /// Taken from the inbox. A member, because taking in one letter can lead to `collect` again.
    task* letters_ = nullptr;
    task_list dispatching_;
    task_list due_;
    task_list end_of_turn_;
    task_list ending_;
    task_list at_shutdown_;
    task_list at_close_;
    time_point last_tick_;
    unsigned stamps_outside_turn_ = 0;
    statistics counts_;

    /// A queue in place of recursion, since a chain may be a million deep.
    std::vector<record*> stopped_;
    std::size_t next_stopped_ = 0;
    unsigned notify_depth_ = 0;

    pointer_index pointers_;
    block_pool pool_;
    deadline_wheel wheel_;
    detail::inbox inbox_;
    detail::end_notice end_notice_;

    /// What is left after `close`. One thread at a time has the job of burying it.
    struct remains {
        std::shared_ptr<dispatcher> self;
        std::size_t tickets_out = 0;
        std::vector<feed*> feeds;
        // Under the inbox's lock.
        task* returned_slots = nullptr;
        std::size_t returned_tickets = 0;
        bool being_buried = true;
    } remains_;
};

} // namespace act::detail
