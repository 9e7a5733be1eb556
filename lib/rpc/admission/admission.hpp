#pragma once

#include "rpc/admission/running_calls.hpp"
#include "rpc/admission/waiting_calls.hpp"

#include <act/rpc/detail/responder.hpp>

namespace act::rpc::detail {

/// Decides for each of one peer's calls whether it starts, waits or is refused.
class admission final : public call_scheduler::participant {
public:
    admission(responder& owner, protocol& over, const method_table& methods, std::size_t max_calls,
              std::size_t max_waiting_bytes);
    admission(const admission&) = delete;
    admission& operator=(const admission&) = delete;
    ~admission() override { scheduler_.withdraw(*this); }

    [[nodiscard]] call_scheduler& scheduler() const noexcept { return scheduler_; }
    [[nodiscard]] server_load& server() const noexcept { return *server_; }
    [[nodiscard]] running_calls& running() noexcept { return running_; }
    [[nodiscard]] const waiting_calls& waiting() const noexcept { return waiting_; }
    /// Whether no more calls should be made to wait.
    [[nodiscard]] bool is_full() const noexcept;

    void begin_batch(const arrival& input) noexcept;

    /// True for most calls, which then need no `admit`.
    [[nodiscard]] bool is_plain(const method& target) const noexcept
    {
        return is_fresh_ && target.answers_at_once && target.load.reply_size == 0 &&
               waiting_.empty() && scheduler_.has_time_for(target.load);
    }

    void admit(method& target, request& call, const act::detail::trace_context& trace_parent);

    /// If the call `id` is waiting, it is answered as cancelled.
    void on_cancel(std::uint64_t id);
    /// What held the waiting calls back may be over.
    void resume();
    void clear();

    /// What a call that is answered later is counted as, apart from its decoded arguments.
    [[nodiscard]] static std::size_t bytes_kept(const method& target, const request& call) noexcept;

private:
    void take_turn() override;
    void run_waiting();

    [[nodiscard]] bool has_memory_for(const method& target, const request& call) noexcept;
    [[nodiscard]] bool has_place_for(const method& target) noexcept;
    [[nodiscard]] bool can_be_held(const method& target, const request& call) noexcept;
    [[nodiscard]] bool is_stuck(const request& call) noexcept;
    [[nodiscard]] bool is_on_pace(method& target) const noexcept;
    [[nodiscard]] bool is_within_limit(method& target) noexcept;
    /// Success, unless a call that has waited so long can no longer be answered in time.
    [[nodiscard]] act::error check_time(const method& target, const request& call,
                                        clock::duration waited) noexcept;
    [[nodiscard]] bool is_queue_too_long(const method& target, const request& call) const noexcept;
    void start_or_refuse(method& target, request& call, clock::duration waited,
                         const act::detail::trace_context& trace_parent);

    [[nodiscard]] clock::duration age_of(time_point arrived) const noexcept;
    void on_queue_changed() noexcept;

    responder& owner_;
    protocol& protocol_;
    std::shared_ptr<server_load> server_;
    call_scheduler& scheduler_;
    std::size_t max_calls_;
    std::size_t max_waiting_bytes_;

    arrival input_;
    /// The present batch has only just arrived.
    bool is_fresh_ = true;
    /// A cancel may be on its way for one of the waiting calls, or they are held back.
    bool reads_ahead_ = false;
    bool is_input_paused_ = false;

    waiting_calls waiting_;
    /// What `waiting_` has added to the server's backlog.
    clock::duration backlog_{};
    bool has_waiting_ = false;
    running_calls running_;
    /// Since when the waiting calls have lacked room, with no running call ending.
    std::optional<time_point> held_back_since_;
    std::uint64_t ended_when_held_back_ = 0;
    /// Memory can be freed by any peer on any thread, so the wait for it is polled.
    alarm retry_;
};

} // namespace act::rpc::detail
