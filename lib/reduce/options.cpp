#include <act/reduce/options.hpp>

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

bool is_worker_absent(std::error_code error)
{
    return error == errc::no_responders || error == errc::disconnected ||
           error == errc::shut_down || error == errc::overloaded;
}

} // namespace act::reduce
