#include "core/error_registry.hpp"

#include <act/reduce/options.hpp>

namespace act::reduce {

bool is_worker_fault(std::error_code error)
{
    const bool is_raised_by_service =
        (kind_of(error) >= errc::not_found && kind_of(error) <= errc::data_loss) ||
        act::detail::is_registered(error.category());
    return error != errc::failed && error != errc::bad_arguments && error != errc::bad_result &&
           !is_raised_by_service;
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
           error == errc::shut_down || error == errc::overloaded || error == errc::dependency_down;
}

} // namespace act::reduce
