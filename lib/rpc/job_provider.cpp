#include "rpc/error_kinds.hpp"
#include "rpc/job_routes.hpp"
#include "rpc/job_wire.hpp"

#include <act/core/alarm.hpp>
#include <act/core/detail/drain_gate.hpp>
#include <act/proactor/combinators.hpp>
#include <act/proactor/group.hpp>
#include <act/rpc/job_provider.hpp>

#include <algorithm>
#include <limits>
#include <map>
#include <optional>
#include <stdexcept>

namespace act::rpc {
namespace {

[[noreturn]] void refuse_job(errc kind, std::string_view why)
{
    throw explain(kind, fmt::format("not queued: {}", why));
}

/// False for the errors that a retry of the same message would get again.
bool may_yet_be_delivered(std::error_code error)
{
    return error != errc::bad_reference && error != errc::expired && error != errc::bad_result &&
           error != errc::too_large && error != errc::too_deep && error != errc::unknown_method &&
           error != errc::bad_arguments;
}

} // namespace

namespace detail {

/// Each job is one operation, whose deadline is its reference's expiry. Its children are the work
/// and then the delivery. All three are in groups of this object, so no handler outlives it.
class job_queue : public std::enable_shared_from_this<job_queue> {
public:
    job_queue(const initiator& loop, job_provider::undelivered_hook on_undelivered,
              job_options chosen)
        : loop_{loop},
          on_undelivered_{std::move(on_undelivered)},
          options_{std::move(chosen)},
          routes_{loop, options_.dialling},
          end_of_grace_{loop, [this] { working_.cancel(); }},
          working_{loop},
          jobs_{loop}
    {
        if (!on_undelivered_) {
            throw std::invalid_argument{"a job provider needs a hook for undelivered jobs"};
        }
    }

    void allow(const endpoint& address) { routes_.allow(address); }

    [[nodiscard]] std::size_t size() const noexcept { return open_.size(); }

    void enqueue(const request& call, std::string_view reply_to,
                 act::detail::unique_function<void(ticket<value>)>& start)
    {
        const auto queued = std::make_shared<job>(admit(reply_to), call.caller());
        ticket<void> whole = begin(queued);
        const act::options as_child{.parent = whole.token(), .group = working_};
        ticket<value> work = loop_.start<value>(
            [this, queued, whole = std::move(whole)](event<value> done) mutable {
                take_outcome(*queued, std::move(done));
                deliver(queued, std::move(whole));
            },
            as_child);
        const token working = work.token();
        try {
            start(std::move(work));
        } catch (...) {
            queued->error = to_error(std::current_exception());
            loop_.cancel(working);
        }
    }

    void drain(timeout grace, ticket<void> drained)
    {
        end_of_grace_.after(grace);
        gate_.close(std::move(drained), [this] { working_.cancel(); });
        report_if_drained();
    }

    void close() noexcept
    {
        gate_.close();
        jobs_.cancel();
        if (loop_.is_closed()) { // A proactor that is destroyed calls no cancel hook.
            for (const auto& [number, left] : std::exchange(open_, {})) {
                give_up(*left, errc::cancelled);
            }
        }
        closed_ = true;
    }

private:
    struct job {
        job(reference to, peer from) : reply_to{std::move(to)}, origin{std::move(from)} {}

        reference reply_to;
        peer origin;
        value result;
        act::error error;
        bool is_reported = false;
    };

    [[nodiscard]] reference admit(std::string_view text) const
    {
        if (gate_.is_closed()) {
            refuse_job(errc::shut_down, "the provider is shutting down");
        }
        if (size() >= options_.max_jobs) {
            refuse_job(errc::overloaded, "the queue is full");
        }
        std::optional<reference> parsed = reference::parse(text);
        if (!parsed) {
            refuse_job(errc::bad_reference, "the first argument is not a reference");
        }
        if (parsed->expiry() <= loop_.wall_time()) {
            refuse_job(errc::expired, "the reference has expired");
        }
        return std::move(*parsed);
    }

    ticket<void> begin(const std::shared_ptr<job>& queued)
    {
        const timeout to_expiry = queued->reply_to.expiry() - loop_.wall_time();
        ticket<void> whole = loop_.start<void>(
            [this, number = begun_](event<void> /*ended*/) {
                open_.erase(number);
                report_if_drained();
            },
            {.timeout = std::min(to_expiry.duration(), options_.max_lifetime.duration()),
             .group = jobs_,
             .label = "job"});
        open_.emplace(begun_++, queued);
        if (const act::error refusal = whole.stop_reason()) {
            queued->is_reported = true; // The submitter gets the refusal.
            refuse_job(kind_of(refusal), refusal.message());
        }
        // Unlike a handler, this runs before the provider's destructor returns.
        whole.on_cancel([weak = weak_from_this(), queued](act::error reason) {
            if (const auto alive = weak.lock()) {
                alive->give_up(*queued, reason);
            }
        });
        return whole;
    }

    void take_outcome(job& finished, event<value>&& done) const
    {
        if (finished.error) {
            return;
        }
        if (gate_.is_closed() && done.error == errc::cancelled) {
            finished.error =
                explain(errc::shut_down, "the provider shut down before the job ended");
        } else if (done.error) {
            finished.error = done.error;
        } else {
            finished.result = std::move(done.value);
        }
    }

    void deliver(const std::shared_ptr<job>& finished, ticket<void> whole)
    {
        if (whole.stopped()) {
            give_up(*finished, whole.stop_reason());
            return;
        }
        const retry_policy until_expiry{.attempts = std::numeric_limits<std::size_t>::max(),
                                        .attempt_timeout = options_.attempt_timeout,
                                        .backoff = options_.first_backoff,
                                        .max_backoff = options_.last_backoff,
                                        .retry_if = may_yet_be_delivered};
        const act::options as_child{.parent = whole.token(), .group = jobs_};
        auto on_end = [this, finished, whole = std::move(whole)](event<void> sent) mutable {
            const bool over_limit = sent.error == errc::too_large || sent.error == errc::too_deep;
            if (over_limit && !finished->error) {
                finished->error = sent.error;
                finished->result = {};
                deliver(finished, std::move(whole));
                return;
            }
            std::move(whole).complete();
            if (sent.error) {
                give_up(*finished, sent.error);
            } else {
                finished->is_reported = true;
            }
        };
        async_retry<void>(
            loop_, until_expiry,
            [this, finished](std::size_t /*attempt*/, child_tag<void> attempt) {
                send(*finished, std::move(attempt));
            },
            loop_.by_index(std::move(on_end), as_child));
    }

    void send(const job& finished, child_tag<void> attempt)
    {
        const auto [consumer, prefix] = routes_.find(finished.origin, finished.reply_to.address());
        const std::string& text = finished.reply_to.text();
        if (finished.error) {
            const std::uint64_t kind = number_of(kind_of(finished.error));
            const std::string message = text_of(finished.error);
            consumer.async_call<value>(prefix + std::string{job_wire::failed},
                                       std::tie(text, kind, message), std::move(attempt));
        } else {
            consumer.async_call<value>(prefix + std::string{job_wire::done},
                                       std::tie(text, finished.result), std::move(attempt));
        }
    }

    void give_up(job& lost, act::error reason)
    {
        if (!closed_ && !std::exchange(lost.is_reported, true)) {
            const auto keep = shared_from_this(); // The hook may destroy the provider.
            on_undelivered_(lost.reply_to, reason);
        }
    }

    void report_if_drained()
    {
        if (gate_.is_closed() && open_.empty()) {
            end_of_grace_.cancel();
            gate_.notify_idle();
        }
    }

    initiator loop_;
    job_provider::undelivered_hook on_undelivered_;
    job_options options_;
    job_routes routes_;
    /// In the order of their arrival.
    std::map<std::uint64_t, std::shared_ptr<job>> open_;
    std::uint64_t begun_ = 0;
    bool closed_ = false;
    act::detail::drain_gate gate_;
    alarm end_of_grace_;
    group working_;
    group jobs_;
};

} // namespace detail

job_provider::job_provider(const initiator& loop, server& front, undelivered_hook on_undelivered,
                           const job_options& chosen)
    : handle_{loop, *this},
      front_{&front},
      front_lifetime_{front.lifetime()},
      queue_{std::make_shared<detail::job_queue>(loop, std::move(on_undelivered), chosen)}
{
}

job_provider::~job_provider()
{
    handle_.reset();
    queue_->close();
}

void job_provider::allow(const endpoint& address)
{
    queue_->allow(address);
}

std::size_t job_provider::size() const noexcept
{
    return queue_->size();
}

void job_provider::drain(timeout grace, ticket<void> drained)
{
    queue_->drain(grace, std::move(drained));
}

std::string_view job_provider::enqueue(const std::weak_ptr<detail::job_queue>& queue,
                                       const request& call, std::string_view reply_to,
                                       starter start)
{
    const auto alive = queue.lock();
    if (!alive) {
        refuse_job(errc::shut_down, "the provider has gone");
    }
    alive->enqueue(call, reply_to, start);
    return detail::job_wire::queued;
}

} // namespace act::rpc
