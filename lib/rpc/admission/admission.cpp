#include "rpc/admission/admission.hpp"

#include <algorithm>

namespace act::rpc::detail {
namespace {

/// A call that has waited for less than this has met no queue.
constexpr std::chrono::milliseconds shortest_wait{2};
constexpr std::chrono::milliseconds memory_retry{20};
/// How long a call waits for room while none of its peer's running calls ends.
constexpr std::chrono::milliseconds longest_standstill{100};
constexpr std::chrono::milliseconds longest_notification_standstill{30'000};
/// To copy or refuse a call that is cheaper than this saves nothing.
constexpr std::chrono::microseconds cheap_call{2};

/// Less the time that its reply may need to get back.
clock::duration usable(timeout time) noexcept
{
    return time.duration() -
           std::min<clock::duration>(time.duration() / 16, std::chrono::milliseconds{10});
}

/// The longest queue that a call may join while others like it are being shed.
clock::duration queue_target(timeout time) noexcept
{
    return time.duration() / 4;
}

} // namespace

admission::admission(responder& owner, protocol& over, const method_table& methods,
                     std::size_t max_calls, std::size_t max_waiting_bytes)
    : owner_{owner},
      protocol_{over},
      server_{methods.load},
      scheduler_{server_->scheduler()},
      max_calls_{max_calls},
      max_waiting_bytes_{max_waiting_bytes},
      waiting_{methods.budget},
      running_{server_, methods.budget},
      retry_{over.loop(), [this] {
                 server_->collect_all();
                 resume();
             }}
{
}

void admission::begin_batch(const arrival& input) noexcept
{
    scheduler_.begin_batch(*this);
    input_ = {std::min(input.time, scheduler_.now()), input.may_be_cancelled};
    is_fresh_ = !input.may_be_cancelled && age_of(input_.time) < shortest_wait &&
                protocol_.has_room_for_replies();
}

clock::duration admission::age_of(time_point arrived) const noexcept
{
    return std::max(scheduler_.now() - arrived, clock::duration{});
}

// Deciding

void admission::admit(method& target, request& call, const act::detail::trace_context& trace_parent)
{
    if (waiting_.empty() && !input_.may_be_cancelled && scheduler_.has_time_for(target.load) &&
        protocol_.has_room_for_replies() && can_be_held(target, call) && is_within_limit(target) &&
        is_on_pace(target)) [[likely]] {
        start_or_refuse(target, call, age_of(input_.time), trace_parent);
    } else if (is_queue_too_long(target, call)) {
        server_->note_shed(call.time_left, target.load);
        owner_.dispatch(&target, call, trace_parent, errc::overloaded);
    } else {
        waiting_.push({&target, owned_request{call}, input_.time, trace_parent});
        reads_ahead_ = reads_ahead_ || input_.may_be_cancelled;
        on_queue_changed();
        scheduler_.request_turn(*this);
    }
}

std::size_t admission::bytes_kept(const method& target, const request& call) noexcept
{
    // Measured: the operation, and the entries that find it. A coroutine also has its frames, and a
    // copy of the request.
    constexpr std::size_t for_a_ticket = 384;
    constexpr std::size_t for_a_coroutine = 3072;
    const std::size_t params = call.params.bytes().size();
    // A result is copied into the output before it is freed.
    return (call.id ? 2 * target.load.reply_size : 0) + context_bytes(call) +
           (target.is_coroutine ? for_a_coroutine + (2 * params) : for_a_ticket + params);
}

bool admission::has_memory_for(const method& target, const request& call) noexcept
{
    server_->collect_returned(4);
    const act::detail::memory_charge& held = running_.work().bytes;
    const method_load& load = target.load;
    if (target.answers_at_once) {
        if (!held.budget() || held.budget()->allows(load.reply_size)) {
            return true;
        }
    } else if (held.has_room(bytes_kept(target, call) + load.decoded_size)) {
        return true;
    } else if (running_.work().calls != 0) {
        return false;
    }
    // One call at a time may go beyond a share. If the budget is full of requests that cannot
    // start, only starting one can free any.
    const act::detail::memory_budget& budget = *held.budget();
    const std::size_t needed = bytes_kept(target, call) + load.decoded_size;
    const bool adds_little = load.reply_size + load.decoded_size <= 2 * call.params.bytes().size();
    return budget.used() + needed < budget.limit() ||
           (server_->running_bytes() < budget.limit() / 16 && (adds_little || !budget.is_tight()));
}

// A request that finds no place is refused at once. A notification has no caller to tell, and
// waits.
bool admission::can_be_held(const method& target, const request& call) noexcept
{
    return has_memory_for(target, call) && (call.id || has_place_for(target));
}

bool admission::has_place_for(const method& target) noexcept
{
    const auto has_place = [this] {
        return running_.work().calls < max_calls_ && server_->has_room_for(running_.work());
    };
    return target.answers_at_once || has_place() || (server_->collect_all() && has_place());
}

// The calls that hold the room may be waiting for one that is behind this one.
bool admission::is_stuck(const request& call) noexcept
{
    const time_point now = scheduler_.now();
    if (std::exchange(ended_when_held_back_, running_.ended()) != running_.ended() ||
        !held_back_since_) {
        held_back_since_ = now;
    }
    return running_.work().calls != 0 &&
           now - *held_back_since_ >=
               (call.id ? longest_standstill : longest_notification_standstill);
}

bool admission::is_on_pace(method& target) const noexcept
{
    start_pacer& pacer = target.load.pacer;
    return target.answers_at_once || pacer.has_quota() ||
           pacer.begin_window(scheduler_.now(), scheduler_.times());
}

bool admission::is_within_limit(method& target) noexcept
{
    method_load& load = target.load;
    // A peer's only call passes, or it would wait for a flood to drain whenever the limit fell.
    if (load.is_far_below_limit() || running_.work().calls == 0) [[likely]] {
        return true;
    }
    if (load.is_below_limit()) {
        return !scheduler_.is_behind_others(*this, load);
    }
    // A broker's callers are all one peer, so to hold their calls back would give no other a turn.
    if (protocol_.state().is_brokered) {
        return true;
    }
    server_->collect_all();
    if (!load.is_below_limit()) {
        load.limiter.hold_back(scheduler_.now(), load.latency.in_flight());
    }
    return load.is_below_limit() && !scheduler_.is_behind_others(*this, load);
}

bool admission::is_queue_too_long(const method& target, const request& call) const noexcept
{
    if (!call.time_left.is_finite() || !server_->is_shedding(call.time_left)) {
        return false;
    }
    // Peers take turns, so each of the others is ahead by no more than this one's own calls.
    const auto peers = static_cast<clock::rep>(server_->waiting_peers);
    const clock::duration ahead =
        std::min(server_->backlog, (waiting_.cost() + target.load.turn_length()) * peers);
    // To refuse a call that is far cheaper than those ahead of it would shorten nothing.
    const bool is_light =
        8 * static_cast<clock::rep>(waiting_.size()) * target.load.turn_length() < waiting_.cost();
    return age_of(input_.time) + ahead > (is_light ? 2 : 1) * queue_target(call.time_left);
}

act::error admission::check_time(const method& target, const request& call,
                                 clock::duration waited) noexcept
{
    const timeout time = call.time_left;
    const latency_model& latency = target.load.latency;
    if (!time.is_finite() || (waited < shortest_wait && !latency.has_queue())) [[likely]] {
        return {};
    }
    // Calls that were given up count as in flight until it is seen that their tickets are back.
    if (latency.has_queue()) {
        server_->collect_all();
    }
    const time_point now = scheduler_.now();
    const bool meets_queue =
        latency.has_queue() && !latency.wants_probe(now) &&
        !(server_->is_light(running_.work(), latency) && latency.lets_light_peers_pass(now));
    const clock::duration queued = meets_queue ? latency.predict() : clock::duration{};
    const clock::duration in_short_queue =
        target.load.limiter.wants_answers()
            ? target.load.limiter.interval() * static_cast<clock::rep>(latency.in_flight() + 1)
            : clock::duration{};
    const clock::duration needed = waited + std::max({target.load.cost, queued, in_short_queue});
    // While calls are being shed there are plenty, so none is started that would only just make it.
    const bool is_refused = needed > usable(time) ||
                            (server_->is_shedding(time) &&
                             (waited > time.duration() - queue_target(time) ||
                              (queued > std::max(queue_target(time), 5 * latency.shortest() / 2) &&
                               server_->is_heavy(running_.work()))));
    if (!is_refused) {
        return {};
    }
    server_->note_shed(time, target.load);
    return errc::overloaded;
}

void admission::start_or_refuse(method& target, request& call, clock::duration waited,
                                const act::detail::trace_context& trace_parent)
{
    act::error refusal = check_time(target, call, waited);
    if (!refusal && !has_place_for(target)) [[unlikely]] {
        refusal = errc::overloaded;
    }
    if (!refusal) [[likely]] {
        target.load.pacer.count_start();
        if (!target.answers_at_once) {
            held_back_since_.reset();
        }
        if (call.time_left.is_finite()) {
            call.time_left = timeout{call.time_left.duration() - waited};
        }
    }
    owner_.dispatch(&target, call, trace_parent, refusal);
}

// Waiting

bool admission::is_full() const noexcept
{
    return waiting_.bytes().size() >= max_waiting_bytes_ || !waiting_.bytes().has_room();
}

void admission::on_queue_changed() noexcept
{
    server_->backlog += waiting_.cost() - std::exchange(backlog_, waiting_.cost());
    if (has_waiting_ == waiting_.empty()) {
        has_waiting_ = !has_waiting_;
        has_waiting_ ? ++server_->waiting_peers : --server_->waiting_peers;
    }
    reads_ahead_ = reads_ahead_ && has_waiting_;
    // Nothing may overtake a notification, and only back-pressure can slow them.
    const bool pauses = !waiting_.empty() &&
                        (waiting_.has_notification() || is_full() ||
                         (!reads_ahead_ &&
                          waiting_.cost() < static_cast<clock::rep>(waiting_.size()) * cheap_call));
    if (std::exchange(is_input_paused_, pauses) != pauses) {
        protocol_.pause_input(pauses);
    }
}

void admission::take_turn()
{
    const auto keep = protocol_.share();
    try {
        run_waiting();
    } catch (...) { // As when a call is run while it is read.
        protocol_.close(to_error(std::current_exception()));
    }
}

void admission::run_waiting()
{
    while (!waiting_.empty() && !protocol_.loop().is_closed() && protocol_.has_room_for_replies()) {
        if (scheduler_.is_slice_over()) {
            scheduler_.request_turn(*this);
            return;
        }
        waiting_calls::call& first = waiting_.front();
        const clock::duration waited = age_of(first.arrived);
        method& target = *first.target;
        const bool has_room = can_be_held(target, first.request.view());
        const bool is_held = has_room && !is_within_limit(target);
        act::error refusal;
        if (!has_room || is_held || !is_on_pace(target)) {
            refusal = !has_room && is_stuck(first.request.view())
                          ? act::error{errc::overloaded}
                          : check_time(target, first.request.view(), waited);
            if (!refusal) {
                reads_ahead_ = true;
                on_queue_changed();
                if (is_held) {
                    scheduler_.request_place(*this, target.load);
                    return;
                }
                has_room ? scheduler_.request_turn_at(*this, target.load.pacer.window_end())
                         : retry_.after(memory_retry);
                break;
            }
        }
        if (!refusal) {
            scheduler_.end_request_for_place(*this);
        }
        waiting_calls::call next = waiting_.pop();
        on_queue_changed();
        if (refusal) {
            owner_.dispatch(&target, next.request.view(), next.trace_parent, refusal);
        } else {
            if (!target.answers_at_once) {
                scheduler_.watch_lateness();
            }
            scheduler_.charge(*this, target.load.pacer.interval());
            start_or_refuse(target, next.request.view(), waited, next.trace_parent);
        }
    }
    scheduler_.end_request_for_place(*this);
}

void admission::on_cancel(std::uint64_t id)
{
    if (waiting_.empty()) {
        return;
    }
    // Callers give up while the queue is long, so their time runs out sooner than this side
    // reckons.
    waiting_calls::call& first = waiting_.front();
    if (const timeout time = first.request.view().time_left;
        age_of(first.arrived) > time.duration() / 3) {
        server_->note_shed(time, first.target->load);
    }
    if (std::optional<waiting_calls::call> found = waiting_.withdraw(id)) {
        on_queue_changed();
        owner_.dispatch(found->target, found->request.view(), found->trace_parent, errc::cancelled);
    }
}

void admission::resume()
{
    if (!waiting_.empty()) {
        scheduler_.request_turn(*this);
    }
}

void admission::clear()
{
    scheduler_.withdraw(*this);
    retry_.cancel();
    waiting_.clear();
    on_queue_changed();
    running_.clear();
}

} // namespace act::rpc::detail
