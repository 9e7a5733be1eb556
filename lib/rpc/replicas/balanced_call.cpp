#include "rpc/replicas/balanced_call.hpp"

#include "proactor/backoff.hpp"
#include "rpc/refusals.hpp"

#include <algorithm>
#include <utility>

namespace act::rpc::detail {
namespace {

/// Each attempt has its own, since a loser's reply may come too.
struct attempt_reader {
    attempt_reader() noexcept { reader.reply_metadata = &beside; }
    attempt_reader(const attempt_reader&) = delete;
    attempt_reader& operator=(const attempt_reader&) = delete;
    ~attempt_reader() = default;

    result_reader reader = typed_result_reader<value>::instance;
    metadata beside;
};

} // namespace

balanced_call::balanced_call(std::shared_ptr<balancer> set, const outgoing_request& request,
                             recent_latency& latency, bool is_safe)
    : set_{std::move(set)},
      method_{request.method},
      metadata_{request.metadata != nullptr ? *request.metadata : metadata{}},
      items_{request.items != nullptr ? request.items->shared_from_this() : nullptr},
      relay_{*request.result},
      latency_{latency},
      next_attempt_{loop(), [this] { shared_from_this()->send_next(); }},
      is_safe_{is_safe},
      reads_items_{request.reads_items}
{
    request.arguments.write(arguments_);
}

// A policy's filter may throw, and so may an allocation.
template <class Step>
void balanced_call::or_fail(Step step)
{
    try {
        step();
    } catch (...) {
        fail(to_error(std::current_exception()));
    }
}

void balanced_call::begin(any_ticket caller, balancer::call_list::iterator place)
{
    caller_ = std::move(caller);
    place_ = place;
    or_fail([this] { caller_.on_cancel([this](const act::error& reason) { fail(reason); }); });
    send_next();
}

// Sending

void balanced_call::send_next()
{
    or_fail([this] {
        const shared_replica next = has_ended_ ? nullptr : next_replica();
        if (next && (running_.empty() || may_hedge_to(*next))) {
            send(next);
        } else if (next) {
            hedge_delay_ = timeout{2.0 * hedge_delay_}.duration();
            plan_hedge();
        }
    });
}

// Once all have been tried, any will do that is not working on the call.
shared_replica balanced_call::next_replica()
{
    if (shared_replica untried = set_->pool().choose(tried_)) {
        return untried;
    }
    tried_.clear();
    for (const attempt& each : running_) {
        tried_.push_back(each.to);
    }
    return set_->pool().choose(tried_);
}

// To leave an ejected replica for a good one is free, or the loss of a busy one would fail calls.
bool balanced_call::may_hedge_to(const replica& next)
{
    if (next.health.is_ejected() && !next.client.is_connected()) {
        return false;
    }
    // If all have become slow together, one may have been ejected only for showing it first.
    const time_point long_ago = loop().now() - latency_.hedge_delay(caller_.time_left());
    const auto is_stuck = [long_ago](const attempt& each) {
        return each.to->health.is_ejected() && each.started <= long_ago;
    };
    return (next.health.is_prompt() && std::ranges::all_of(running_, is_stuck)) ||
           set_->spend_retry();
}

void balanced_call::send(const shared_replica& to)
{
    const replica_options& policy = set_->settings();
    tried_.push_back(to);
    running_.reserve(running_.size() + 1);
    const auto own =
        relay_.reader().reply_metadata != nullptr ? std::make_shared<attempt_reader>() : nullptr;
    ticket<value> work = loop().start<value>(
        [self = shared_from_this(), own](const event<value>& next) {
            self->or_fail([&] {
                next.more ? self->on_item(next)
                          : self->on_end(next, own ? own->beside : metadata{});
            });
        },
        {.timeout = is_safe_ ? policy.retry.attempt_timeout : timeout{},
         .parent = caller_.token()});
    attempt& added = running_.emplace_back(attempt{to, work.token(), loop().now()});
    ++to->in_flight;
    work.default_label("call ", method_);
    const value_view params = value_view::trust(arguments_.view());
    to->client.get_protocol()->call(
        std::move(work), {.method = method_,
                          .arguments = payload::arguments(params),
                          .result = own ? &own->reader : &typed_result_reader<value>::instance,
                          .metadata = metadata_.empty() ? nullptr : &metadata_,
                          .items = items_.get(),
                          .reads_items = reads_items_});
    // Only now, since a call may find that the idle connection was closed.
    added.connection = to->connections + (to->client.is_connected() ? 0 : 1);

    hedge_delay_ = policy.hedge.delay.is_set() ? policy.hedge.delay.duration()
                                               : latency_.hedge_delay(caller_.time_left());
    plan_hedge();
}

void balanced_call::plan_hedge()
{
    const replica_options& policy = set_->settings();
    if (is_safe_ && running_.size() < policy.hedge.attempts && failures_ < policy.retry.attempts &&
        timeout{hedge_delay_}.is_finite()) {
        next_attempt_.after(hedge_delay_);
        // A delay of zero must grow too, while the budget refuses.
        hedge_delay_ = std::max<clock::duration>(hedge_delay_, std::chrono::milliseconds{1});
    } else {
        next_attempt_.cancel();
    }
}

// Receiving

// The first item ties the call to its replica, as another would send the items again.
void balanced_call::on_item(const event<value>& item)
{
    const attempt& from = *std::ranges::find(running_, item.token, &attempt::work);
    if (from.is_unwanted) {
        return;
    }
    if (!relay_.is_streaming()) {
        cancel_others(&from);
    }
    if (!relay_.pass_item(loop(), item, caller_)) {
        fail(errc::cancelled);
    }
}

void balanced_call::on_end(const event<value>& done, const metadata& beside)
{
    const auto found = std::ranges::find(running_, done.token, &attempt::work);
    const attempt ended = std::move(*found);
    running_.erase(found);
    --ended.to->in_flight;
    note_health(ended, done.error);
    if (ended.is_unwanted) {
        return;
    }
    if (metadata* const wanted = relay_.reader().reply_metadata;
        wanted != nullptr && !caller_.stopped()) {
        *wanted = beside;
    }
    if (!done.error) {
        relay_.pass_result(done.value, caller_);
        end(&ended);
    } else if (relay_.is_streaming() || caller_.stopped() ||
               caller_.time_left().duration() == clock::duration{}) {
        fail(done.error);
    } else {
        on_failure(ended, done.error);
    }
}

void balanced_call::note_health(const attempt& ended, const act::error& error)
{
    replica& from = *ended.to;
    if (error == errc::disconnected || is_draining_refusal(error)) {
        set_->pool().eject(from);
        return;
    }
    if ((relay_.is_streaming() || items_) &&
        !ended.is_overtaken) { // How long a stream lasts says nothing.
        return;
    }
    const clock::duration took = loop().now() - ended.started;
    const bool was_late = ended.is_overtaken || is_transient(error) || latency_.is_late(took);
    if (was_late || error != errc::cancelled) {
        set_->pool().note_answer(from, was_late);
    }
    if (!error) {
        latency_.add(took);
    }
}

void balanced_call::on_failure(const attempt& ended, const act::error& error)
{
    const replica_options& policy = set_->settings();
    const bool was_absent =
        is_draining_refusal(error) || (error == errc::disconnected && !ended.may_have_been_sent());
    // A method that has done a part of its work may still say `overloaded`.
    const bool did_not_run =
        was_absent || (is_safe_ ? error == errc::overloaded : is_overload_refusal(error));
    const error_filter retry_if = running_.empty() ? policy.retry.retry_if : policy.hedge.retry_if;
    if (!did_not_run && !(is_safe_ && retry_if(error))) {
        fail(error);
        return;
    }

    // The call moves on with no pause if the trouble is this replica's alone.
    const shared_replica next = set_->pool().choose(tried_);
    failures_ += did_not_run ? 0 : 1;
    if (next && failures_ < policy.retry.attempts &&
        (was_absent || (!next->health.is_ejected() &&
                        (ended.to->health.is_ejected() || (did_not_run && set_->spend_retry()))))) {
        send(next);
        return;
    }

    failures_ += did_not_run && running_.empty() ? 1 : 0;
    if (!running_.empty()) {
        plan_hedge();
        return;
    }
    const timeout pause =
        act::detail::backoff{policy.retry}.pause(failures_ - 1, loop().random_bits());
    if (failures_ >= policy.retry.attempts || pause.duration() >= caller_.time_left().duration() ||
        (did_not_run && !retry_if(error)) || !set_->spend_retry()) {
        fail(error);
        return;
    }
    next_attempt_.after(pause);
    set_->refresh();
}

// Ending

void balanced_call::fail(const act::error& error)
{
    const auto keep = shared_from_this();
    std::move(caller_).fail(error);
    end(nullptr);
}

void balanced_call::cancel_others(const attempt* winner) noexcept
{
    next_attempt_.cancel();
    for (attempt& each : running_) {
        if (&each != winner && !std::exchange(each.is_unwanted, true)) {
            each.is_overtaken = winner != nullptr && each.started < winner->started;
            loop().cancel(each.work);
        }
    }
}

void balanced_call::end(const attempt* winner) noexcept
{
    if (!std::exchange(has_ended_, true)) {
        set_->forget(place_);
        cancel_others(winner);
    }
}

} // namespace act::rpc::detail
