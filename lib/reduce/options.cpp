#include <act/reduce/options.hpp>

#include <algorithm>

namespace act::reduce {

bool is_worker_fault(std::error_code error)
{
    return error != errc::failed && error != errc::bad_arguments && error != errc::bad_result;
}

retry_policy fail_over(std::size_t attempts, timeout attempt_timeout) noexcept
{
    return {.attempts = attempts,
            .attempt_timeout = attempt_timeout,
            .backoff = std::chrono::seconds::zero(),
            .retry_if = is_worker_fault};
}

hedge_policy detail::round_of(const backup_policy& policy, timeout time_left)
{
    clock::duration usual = std::chrono::seconds{2};
    if (time_left.is_finite()) {
        usual = std::clamp(usual, time_left.duration() / 32, time_left.duration() / 4);
    }
    // After these two, the next attempt would fail as fast, and the earlier ones are lost too.
    const auto goes_on = [](std::error_code error) {
        return is_worker_fault(error) && error != errc::no_responders &&
               error != errc::disconnected;
    };
    return {.attempts = policy.attempts,
            .delay = policy.delay.is_set() ? policy.delay : usual,
            .retry_if = goes_on};
}

} // namespace act::reduce
