#include "rpc/exception_reports.hpp"
#include "rpc/job_routes.hpp"
#include "rpc/job_shares.hpp"
#include "rpc/job_wire.hpp"
#include "rpc/refusals.hpp"
#include "rpc/wire_error.hpp"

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
    job_queue(const initiator& loop, std::weak_ptr<method_table> front,
              job_provider::undelivered_hook on_undelivered, job_options chosen)
        : loop_{loop},
          front_{std::move(front)},
          on_undelivered_{std::move(on_undelivered)},
          options_{std::move(chosen)},
          routes_{loop, options_.dialling},
          shares_{options_.max_jobs},
          next_batch_{loop, [this] { start_next_batch(); }},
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

    void enqueue(const request& call, std::string_view reply_to, job_starter start)
    {
        const auto queued = std::make_shared<job>(parse(reply_to), call.caller());
        const std::size_t bytes = queued->own_size() + call.params.bytes().size();
        ticket<void> whole = begin(queued, admit(*call.source, queued->reply_to, bytes), bytes);
        const act::options as_child{.parent = whole.token(), .group = working_};
        queued->method = call.method;
        queued->start = std::move(start);
        queued->work = loop_.start<value>(
            [this, queued, whole = std::move(whole)](event<value> done) mutable {
                queued->drop_work();
                take_outcome(*queued, std::move(done));
                queued->error =
                    withhold_exception(queued->error, queued->method, front_.lock(), loop_);
                queued->annex = annex_of(queued->error);
                deliver(queued, std::move(whole));
            },
            as_child);
        start_waiting();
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
        for (const auto& [number, left] : open_) {
            left->drop_work();
            if (loop_.is_closed()) { // A proactor that is destroyed calls no cancel hook.
                give_up(*left, errc::cancelled);
            }
        }
        closed_ = true;
    }

private:
    struct job {
        job(reference to, peer from) : reply_to{std::move(to)}, origin{std::move(from)} {}

        /// Without its arguments and result.
        [[nodiscard]] std::size_t own_size() const noexcept
        {
            constexpr std::size_t records = 1 << 10;
            return records + (2 * reply_to.text().size());
        }

        void drop_work() noexcept
        {
            start = {};
            work = {};
        }

        reference reply_to;
        peer origin;
        std::string method;
        job_shares::place place;
        token whole;
        /// These two are kept until the work starts.
        job_starter start;
        ticket<value> work;
        value result;
        act::error error;
        std::string annex;
        bool is_reported = false;
    };

    void refuse_if_closed() const
    {
        if (gate_.is_closed()) {
            refuse_job(errc::shut_down, "the provider is shutting down");
        }
    }

    [[nodiscard]] reference parse(std::string_view text) const
    {
        refuse_if_closed();
        std::optional<reference> parsed = reference::parse(text);
        if (!parsed) {
            refuse_job(errc::bad_reference, "the first argument is not a reference");
        }
        if (parsed->expiry() <= loop_.wall_time()) {
            refuse_job(errc::expired, "the reference has expired");
        }
        return std::move(*parsed);
    }

    /// Gives the job's consumer, or throws if that has its share.
    std::shared_ptr<job_shares::consumer> admit(const protocol& source, const reference& reply_to,
                                                std::size_t bytes)
    {
        // An allowed address outlasts connections and restarts, and tells callers on NATS apart.
        // Any other could be made up afresh for each job.
        const std::string& address = reply_to.address();
        auto asking = shares_.find(routes_.allows(address) ? job_shares::identity{nullptr, address}
                                                           : job_shares::identity{&source, {}},
                                   source);
        for (;;) {
            const std::string_view refusal = shares_.refusal(*asking, bytes);
            if (refusal.empty()) {
                return asking;
            }
            if (!shares_.holds_little(*asking) || !displace_unreachable()) {
                refuse_job(errc::overloaded, refusal);
            }
            refuse_if_closed(); // The hook may have done that.
        }
    }

    /// Gives up one job whose result has nowhere to go. Otherwise a consumer would get a new share
    /// with each connection, and in the end have them all.
    bool displace_unreachable()
    {
        const auto found = shares_.find_newest([this](std::uint64_t number) {
            const job& each = *open_.at(number);
            return !routes_.exists(each.origin, each.reply_to.address());
        });
        if (found) {
            const std::shared_ptr<job> lost = open_.at(*found);
            remove(*found);
            give_up(*lost, explain(errc::disconnected, "the consumer cannot be reached, and "
                                                       "another needed the job's place"));
            loop_.cancel(lost->whole);
        }
        return found.has_value();
    }

    void remove(std::uint64_t number)
    {
        if (const auto ended = open_.extract(number)) {
            shares_.remove(ended.mapped()->place);
        }
    }

    ticket<void> begin(const std::shared_ptr<job>& queued,
                       std::shared_ptr<job_shares::consumer> owner, std::size_t bytes)
    {
        const timeout to_expiry = queued->reply_to.expiry() - loop_.wall_time();
        ticket<void> whole = loop_.start<void>(
            [this, number = begun_](event<void> /*ended*/) {
                const auto keep = shared_from_this();
                remove(number);
                start_waiting();
                report_if_drained();
            },
            {.timeout = std::min(to_expiry.duration(), options_.max_lifetime.duration()),
             .group = jobs_,
             .label = "job"});
        queued->whole = whole.token();
        queued->place = shares_.add(std::move(owner), begun_, bytes);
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

    /// Work may make its result at once, and the size of that is seen only in a later handler. So
    /// jobs start in batches, which grow for as long as the results are small.
    void start_waiting()
    {
        while (started_in_batch_ < batch_size_) {
            const std::optional<std::uint64_t> number = shares_.next_to_start();
            if (!number) {
                return;
            }
            ++started_in_batch_;
            start(*open_.at(*number));
            next_batch_.soon();
        }
    }

    void start_next_batch()
    {
        constexpr std::size_t largest_batch = 32;
        const auto keep = shared_from_this(); // The work may destroy the provider.
        started_in_batch_ = 0;
        batch_size_ = std::min(2 * batch_size_, largest_batch);
        start_waiting();
    }

    void start(job& next)
    {
        if (!next.work || next.work.stopped()) {
            return;
        }
        const token working = next.work.token();
        try {
            std::exchange(next.start, {})(loop_, std::move(next.work));
        } catch (...) {
            next.error = to_error(std::current_exception());
            loop_.cancel(working);
        }
    }

    void take_outcome(job& finished, event<value>&& done)
    {
        // A result is held twice while it is sent: here, and in a connection's output.
        const std::size_t size = done.value.bytes().size();
        const bool fits =
            job_shares::keep_outcome(finished.place, finished.own_size() + (2 * size));
        if (constexpr std::size_t large = 64 << 10; size > large) {
            batch_size_ = 1;
        }
        if (finished.error) {
            return;
        }
        if (gate_.is_closed() && done.error == errc::cancelled) {
            finished.error =
                explain(errc::shut_down, "the provider shut down before the job ended");
        } else if (done.error) {
            finished.error = without_refusal(done.error);
        } else if (!fits) {
            // Not `overloaded`, which would say that the job has not run.
            finished.error = explain(errc::too_large,
                                     "the job ran, but the provider had no room for its result");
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
            // A consumer of release 0.2 takes no annex.
            if ((over_limit || sent.error == errc::bad_arguments) && !finished->annex.empty()) {
                finished->annex.clear();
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
            const std::vector<char> annex(finished.annex.begin(), finished.annex.end());
            const value params = annex.empty() ? value::of(std::tie(text, kind, message))
                                               : value::of(std::tie(text, kind, message, annex));
            consumer.async_call<value>(prefix + std::string{job_wire::failed}, params,
                                       std::move(attempt));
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
    std::weak_ptr<method_table> front_;
    job_provider::undelivered_hook on_undelivered_;
    job_options options_;
    job_routes routes_;
    job_shares shares_;
    std::size_t batch_size_ = 1;
    std::size_t started_in_batch_ = 0;
    alarm next_batch_;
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
      queue_{std::make_shared<detail::job_queue>(loop, front.table(), std::move(on_undelivered),
                                                 chosen)}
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
                                       detail::job_starter start)
{
    const auto alive = queue.lock();
    if (!alive) {
        refuse_job(errc::shut_down, "the provider has gone");
    }
    alive->enqueue(call, reply_to, std::move(start));
    return detail::job_wire::queued;
}

} // namespace act::rpc
