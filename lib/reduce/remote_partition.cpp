#include <act/reduce/detail/remote_partition.hpp>

#include <algorithm>

namespace act::reduce::detail {

retry_policy plan_rounds(const backup_policy& policy, timeout time_left)
{
    retry_policy rounds = policy.rounds;
    if (rounds.attempts == backup_policy::until_deadline && !time_left.is_finite()) {
        rounds.attempts = 45;
    }
    return rounds;
}

act::detail::combinator_plan plan_attempts(const backup_policy& policy, timeout time_left)
{
    clock::duration usual = std::chrono::seconds{2};
    if (time_left.is_finite()) {
        usual = std::clamp(usual, time_left.duration() / 32, time_left.duration() / 4);
    }
    // After `no_responders` or `disconnected`, another attempt would fail at once too.
    const auto goes_on = [](std::error_code error) {
        return is_worker_fault(error) && error != errc::no_responders &&
               error != errc::disconnected;
    };
    auto plan =
        act::detail::combinator_plan::hedge({.attempts = policy.attempts,
                                             .delay = policy.delay.is_set() ? policy.delay : usual,
                                             .retry_if = goes_on});
    // A worker that is draining or reconnecting takes no new call, but answers an earlier attempt.
    plan.ignore_if = [](std::error_code error) { return error == errc::no_responders; };
    return plan;
}

act::error explain_timeout(act::error error, act::error last_failure)
{
    return error == errc::timed_out && last_failure && last_failure != errc::timed_out
               ? explain(errc::timed_out, error.message() + ", after: " + last_failure.message())
               : error;
}

} // namespace act::reduce::detail
