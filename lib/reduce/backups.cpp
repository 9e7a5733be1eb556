#include <act/reduce/detail/backups.hpp>

#include <algorithm>

namespace act::reduce::detail {

retry_policy rounds_of(const backup_policy& policy, timeout time_left)
{
    retry_policy rounds = policy.rounds;
    if (rounds.attempts == backup_policy::until_deadline && !time_left.is_finite()) {
        rounds.attempts = 45;
    }
    return rounds;
}

act::detail::combinator_plan round_of(const backup_policy& policy, timeout time_left)
{
    clock::duration usual = std::chrono::seconds{2};
    if (time_left.is_finite()) {
        usual = std::clamp(usual, time_left.duration() / 32, time_left.duration() / 4);
    }
    // After these two, the next attempt would fail as fast.
    const auto goes_on = [](std::error_code error) {
        return is_worker_fault(error) && error != errc::no_responders &&
               error != errc::disconnected;
    };
    auto plan =
        act::detail::combinator_plan::hedge({.attempts = policy.attempts,
                                             .delay = policy.delay.is_set() ? policy.delay : usual,
                                             .retry_if = goes_on});
    // A worker that is draining, or is between nodes, still answers what it has begun.
    plan.overlooks = [](std::error_code error) { return error == errc::no_responders; };
    return plan;
}

act::error after_setback(act::error error, act::error setback)
{
    return error == errc::timed_out && setback && setback != errc::timed_out
               ? explain(errc::timed_out, error.message() + ", after: " + setback.message())
               : error;
}

} // namespace act::reduce::detail
