#include <act/reduce/detail/remote_partition.hpp>

#include <algorithm>
#include <numeric>

namespace act::reduce::detail {
namespace {

/// How long an attempt may be silent before another joins it.
clock::duration usual_delay(timeout time_left)
{
    const clock::duration usual = std::chrono::seconds{2};
    return time_left.is_finite()
               ? std::clamp(usual, time_left.duration() / 32, time_left.duration() / 4)
               : usual;
}

} // namespace

act::detail::combinator_plan plan_replicas(std::size_t count, timeout time_left)
{
    // However many there are, the last starts within the first half of the time.
    const clock::duration share = time_left.duration() / static_cast<clock::rep>(2 * count);
    return act::detail::combinator_plan::hedge({.attempts = count,
                                                .delay = std::min(usual_delay(time_left), share),
                                                .retry_if = is_worker_fault});
}

replica_order::replica_order(const issuer& loop, shared_health health)
    : loop_{loop}, health_{std::move(health)}, order_(health_->size())
{
    std::iota(order_.begin(), order_.end(), std::size_t{0});
    std::ranges::sort(order_, [&all = *health_](std::size_t one, std::size_t other) {
        return all[one].goes_before(all[other]) ||
               (!all[other].goes_before(all[one]) && one < other);
    });
}

// A run that times out ejects only the first, as the later replicas had less time.
void replica_order::note(std::size_t index, const act::error& outcome) const noexcept
{
    std::vector<act::detail::replica_health>& all = *health_;
    if (!outcome) {
        for (std::size_t earlier = 0; earlier < std::min(index, all.size()); ++earlier) {
            all[at(earlier)].eject(loop_.now());
        }
        all[at(index)].readmit();
    } else if (index == 0 && outcome != errc::cancelled && is_worker_fault(outcome)) {
        all[at(0)].eject(loop_.now());
    }
}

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
    const timeout usual = usual_delay(time_left);
    // If the worker or one that it needs is absent, another attempt would fail at once too.
    const auto goes_on = [](std::error_code error) {
        return is_worker_fault(error) && error != errc::no_responders &&
               error != errc::disconnected && error != errc::dependency_down;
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
