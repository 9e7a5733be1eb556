#pragma once

#include <act/proactor/detail/await_safety.hpp>
#include <act/proactor/initiator.hpp>
#include <act/services/detail/function_job.hpp>
#include <act/services/detail/job_queue.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>

namespace act {

struct pool_options {
    /// Zero means one for each core that the process may use.
    std::size_t threads = 0;
    /// A job beyond this many that wait for a thread ends as `errc::overloaded`.
    std::size_t max_queued = std::size_t{1} << 20;
    /// Whether jobs for the calls of a server's peers take turns by peer, so that a flood from one
    /// does not hold up the others. If it is not set they do, unless `threads` is 1, as a program
    /// may rely on such a pool's order.
    std::optional<bool> peers_take_turns = {};
};

/// Runs functions on threads of its own, oldest first, and gives their results to the loop.
///
/// It belongs to its proactor's thread or strand. Destroying it ends the queued jobs as
/// `errc::cancelled`, asks the running ones to stop, and waits for them. If a job drops the last
/// reference to it, the loop does that. In the child of a `fork`, its jobs are `errc::unsupported`.
class thread_pool {
public:
    using executor_type = initiator::executor_type;

    explicit thread_pool(const initiator& loop, const pool_options& chosen = {})
        : jobs_{new detail::job_queue{loop, chosen.threads, chosen.max_queued,
                                      chosen.peers_take_turns.value_or(chosen.threads != 1)}}
    {
    }

    [[nodiscard]] executor_type get_executor() const noexcept { return loop().get_executor(); }

    /// Calls `function()` or `function(std::stop_token)` on one of the threads.
    ///
    /// Signature: `void(std::error_code, Result)`. An exception arrives as `to_error` makes it.
    /// Lifetime: the function is destroyed before the handler runs, so it may use whatever the
    /// handler keeps alive.
    /// Cancellation: a queued job ends at once and never runs. A running one is waited for. If it
    /// takes a stop token it then ends with the error, and what it returned is the partial result;
    /// if not, it is reported as done.
    template <class Function, class Token = default_token>
        requires detail::job_function<std::decay_t<Function>>
    auto async_run(Function&& function, Token&& token = {})
    {
        detail::require_await_safe_callable<Token, Function>();
        using stored = std::decay_t<Function>;
        using result = detail::job_result<stored>;
        return jobs_->handle().async<result>(
            std::forward<Token>(token),
            [](detail::job_queue& jobs, ticket<result> work, stored&& job) {
                jobs.push<detail::function_job<result, stored>>(std::move(work), std::move(job));
            },
            static_cast<stored>(std::forward<Function>(function)));
    }

    /// The same for a service that already has a ticket. One of another proactor is refused.
    template <class T, detail::job_function Function>
    void run(ticket<T> work, Function function)
    {
        if (jobs_->handle().accepts(work)) {
            jobs_->push<detail::function_job<T, Function>>(std::move(work), std::move(function));
        }
    }

    [[nodiscard]] std::size_t size() const noexcept { return jobs_->thread_count(); }
    [[nodiscard]] const initiator& loop() const noexcept { return jobs_->handle().loop(); }

    /// For the library's own layers.
    [[nodiscard]] const auto& handle() const noexcept { return jobs_->handle(); }

private:
    const std::unique_ptr<detail::job_queue, detail::job_queue::deleter> jobs_;
};

} // namespace act
