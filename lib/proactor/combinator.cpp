#include "backoff.hpp"

#include <act/proactor/detail/combinator.hpp>

#include <algorithm>

namespace act::detail {
namespace {

constexpr timeout at_once = std::chrono::seconds::zero();

} // namespace

combinator_plan combinator_plan::all(std::size_t count) noexcept
{
    return {goal::last_end, at_once, {.attempts = count}};
}

combinator_plan combinator_plan::first(std::size_t count) noexcept
{
    return {goal::first_end, at_once, {.attempts = count}};
}

combinator_plan combinator_plan::retry(const retry_policy& policy) noexcept
{
    return {goal::first_success, timeout::never(), policy};
}

combinator_plan combinator_plan::hedge(const hedge_policy& policy) noexcept
{
    return {goal::first_success,
            policy.delay,
            {.attempts = policy.attempts, .backoff = at_once, .retry_if = policy.retry_if}};
}

/// Lives until the operation is stopped or answered, or its proactor is destroyed.
class combinator::stop_hook {
public:
    explicit stop_hook(std::shared_ptr<combinator> owner) noexcept : owner_{std::move(owner)} {}
    stop_hook(stop_hook&&) noexcept = default;

    ~stop_hook()
    {
        if (owner_) {
            owner_->loop_.reset();
        }
    }

    void operator()() const { owner_->finish_if_idle(); }

private:
    std::shared_ptr<combinator> owner_;
};

const task_ops combinator::next_start_ops{[](dispatcher& /*loop*/, task& due) {
                                              auto& self = static_cast<combinator&>(due);
                                              self.start_children(self.shared_from_this());
                                          },
                                          task_kind::alarm};

combinator::combinator(const initiator& loop, any_ticket work, const combinator_plan& plan)
    : work_{std::move(work)}, dispatcher_{loop.state()}, loop_{loop}, plan_{plan}, children_{loop}
{
    ops = &next_start_ops;
}

combinator::~combinator()
{
    cancel_next_start();
}

void combinator::begin(const std::shared_ptr<combinator>& self)
{
    work_.default_label("combinator");
    const retry_policy& policy = plan_.children;
    if (policy.attempts == 0 && plan_.completes_on != combinator_plan::goal::last_end) {
        std::move(work_).fail(explain(errc::bad_arguments, "at least one child is needed"));
        return;
    }
    const bool is_valid = policy.growth >= 1 && policy.jitter >= 0 && policy.jitter <= 1 &&
                          policy.retry_if != nullptr;
    if (!is_valid) {
        std::move(work_).fail(
            explain(errc::bad_arguments,
                    "a policy needs a growth of 1 or more, a jitter from 0 to 1, and a retry_if"));
        return;
    }
    work_.hold();
    work_.on_cancel(stop_hook{self});
    start_children(self);
}

bool combinator::may_start() const noexcept
{
    return started_ < plan_.children.attempts && !decided_ && !work_.stopped();
}

void combinator::start_children(const std::shared_ptr<combinator>& self)
{
    ++running_; // Nothing may finish the operation while `start` is on the stack.
    try {
        // A copy, since `start` may cancel the operation while its tag points here.
        const std::optional<initiator> loop = loop_;
        for (bool due = true; due && may_start(); due = plan_.stagger == at_once) {
            // First, so that a child that fails inside `start` can move the next start earlier.
            if (plan_.stagger.is_finite() && plan_.stagger != at_once) {
                start_next_after(plan_.stagger);
            }
            ++running_;
            start_child(self, *loop, started_++,
                        {.timeout = plan_.children.attempt_timeout,
                         .parent = work_.token(),
                         .group = children_});
        }
    } catch (...) {
        error_ = to_error(std::current_exception());
        decide();
    }
    child_ended();
}

void combinator::start_next_after(timeout pause) noexcept
{
    pause == at_once ? dispatcher_->run_at_end_of_turn(*this)
                     : dispatcher_->run_at(*this, pause.after(dispatcher_->now()));
}

void combinator::cancel_next_start() noexcept
{
    if (is_linked()) {
        unlink();
        dispatcher_->request_turn(); // The driver may be waiting for this task alone.
    }
}

bool combinator::record_outcome(act::error error)
{
    using enum combinator_plan::goal;
    ++ended_;
    if (plan_.completes_on == last_end) {
        if (!error) {
            ++succeeded_;
        } else if (!error_) {
            error_ = error;
        }
        return false;
    }
    // A success is reported even if another child's failure has already stopped the attempts.
    const bool is_wanted_success = !error && plan_.completes_on == first_success;
    succeeded_ += error ? 0U : 1U;
    if (decided_ && (!is_wanted_success || succeeded_ > 1)) {
        if (is_wanted_success) {
            dispatcher_->count_stale();
        }
        return false;
    }
    error_ = error;
    if (!error) {
        decide();
    } else if (!work_.stopped() && !ignore_failure()) {
        plan_.completes_on == first_end ? decide() : retry_after_failure();
    }
    return true;
}

bool combinator::ignore_failure()
{
    if (plan_.ignore_if == nullptr || ended_ == started_ || !plan_.ignore_if(error_)) {
        return false;
    }
    plan_.children.attempts = std::max(plan_.children.attempts, plan_.children.attempts + 1);
    if (plan_.stagger.is_finite() && !is_linked()) {
        start_next_after(plan_.stagger);
    }
    return true;
}

void combinator::retry_after_failure()
{
    try {
        if (!plan_.children.retry_if(error_)) {
            decide();
        }
    } catch (...) {
        error_ = to_error(std::current_exception());
        decide();
    }
    if (!may_start()) {
        return;
    }
    const retry_policy& policy = plan_.children;
    const timeout pause = policy.backoff == at_once
                              ? at_once
                              : backoff{policy}.pause(started_ - 1, dispatcher_->random_bits());
    if (pause == at_once || pause.duration() < work_.time_left().duration()) {
        start_next_after(pause);
    } else {
        decide();
    }
}

void combinator::decide() noexcept
{
    decided_ = true;
    if (!children_.empty()) {
        children_.cancel();
    }
}

void combinator::child_ended()
{
    --running_;
    finish_if_idle();
}

void combinator::finish_if_idle()
{
    if (may_start()) {
        return;
    }
    cancel_next_start();
    if (running_ != 0 || !work_) {
        return;
    }
    const bool complete = plan_.completes_on == combinator_plan::goal::last_end
                              ? succeeded_ == plan_.children.attempts
                              : succeeded_ != 0;
    const bool cut_short = work_.stopped() && (error_ || !complete);
    const act::error error = cut_short ? work_.stop_reason() : error_;
    finish(std::move(work_), error);
}

} // namespace act::detail
