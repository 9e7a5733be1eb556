#include "rpc/admission/admission.hpp"
#include "rpc/exception_reports.hpp"
#include "rpc/refusals.hpp"
#include "rpc/served_call.hpp"
#include "rpc/user_code_guard.hpp"

#include <act/core/detail/trace_scope.hpp>
#include <act/rpc/detail/responder.hpp>
#include <act/rpc/peer.hpp>

#include <fmt/format.h>

namespace act::rpc {

peer request::caller() const
{
    return peer{source->share()};
}

namespace detail {
namespace {

/// `errc::overloaded` tells a caller that nothing was done, so that it is safe to call again.
act::error after_running(const act::error& error)
{
    return error != errc::overloaded
               ? error
               : explain(errc::failed, fmt::format("the method ran, but: {}", error.message()));
}

} // namespace

responder::responder(protocol& over, std::shared_ptr<method_table> methods, const options& chosen)
    : protocol_{over},
      methods_{std::move(methods)},
      max_calls_{chosen.channel.max_calls},
      max_waiting_bytes_{chosen.channel.max_queued},
      max_concurrent_{chosen.max_concurrent},
      calls_{over.loop().random_bits()}
{
}

responder::~responder()
{
    unanswered_.for_each([](served_call& each) { each.end_streams(errc::disconnected); });
}

std::shared_ptr<const bool> responder::owner_destroyed() const noexcept
{
    return {methods_, &methods_->owner_destroyed};
}

// Running methods

void responder::on_input(const arrival& input) noexcept
{
    input_ = input;
    if (admission_) {
        admission_->scheduler().note_input();
    }
}

void responder::begin_batch()
{
    if (!admission_) [[unlikely]] {
        if (!methods_->load) {
            methods_->load = std::make_shared<server_load>(loop(), max_concurrent_, nullptr);
        }
        admission_ = std::make_unique<admission>(*this, protocol_, *methods_, max_calls_,
                                                 max_waiting_bytes_);
    }
    admission_->begin_batch(*std::exchange(input_, std::nullopt));
}

[[gnu::always_inline]] inline errc responder::invoke(method& target, request& call)
{
    call.time_left.count_down(loop(), admission_->scheduler().now());
    errc outcome{};
    invoked_ = &target;
    invoked_call_ = &call;
    replying_ = &target.load;
    memory_.count_against(methods_->budget, call.params.bytes().size());
    try {
        target.invoke(*this, call);
    } catch (...) {
        outcome = on_exception(call);
    }
    memory_.stop_counting();
    if (opened_) {
        end_invocation(call);
    }
    invoked_call_ = nullptr;
    replying_ = nullptr;
    admission_->scheduler().count_call(*admission_, target.load);
    return outcome;
}

[[gnu::always_inline]] inline void responder::dispatch_plainly(method& target, request& call)
{
    memory_.clear();
    {
        const user_code_guard guard{*this};
        invoke(target, call);
        if (answering_) [[unlikely]] {
            end_answering();
        }
    }
    close_if_drained();
}

errc responder::run(method* target, request& call, const act::error& refusal)
{
    // A caller that is refused does not learn which methods there are.
    if (refusal) [[unlikely]] {
        send_refusal(call.id, refusal, target);
        return kind_of(refusal);
    }
    if (target == nullptr) [[unlikely]] {
        if (call.id) {
            reply_error(call.id, unknown_method_error(call.method), nullptr);
        } else if (answering_) {
            answering_->error = unknown_method_error(call.method);
        }
        return errc::unknown_method;
    }
    if (call.time_left.at_start().duration() == clock::duration{}) [[unlikely]] {
        reply_error(call.id, explain(errc::timed_out, "timed out before it began"), nullptr);
        return errc::timed_out;
    }
    return invoke(*target, call);
}

void responder::admit(method* target, request& call, const act::detail::trace_context& trace_parent,
                      bool is_too_late)
{
    if (is_too_late) [[unlikely]] {
        dispatch(target, call, trace_parent, draining_refusal());
    } else if (target == nullptr || call.time_left.at_start().duration() == clock::duration{})
        [[unlikely]] {
        dispatch(target, call, trace_parent, {});
    } else if (!admission_->is_plain(*target)) {
        admission_->admit(*target, call, trace_parent);
    } else {
        dispatch(target, call, trace_parent, loop().success());
    }
}

void responder::serve(request& call, const act::detail::trace_context& trace_parent)
{
    call.source = &protocol_;
    if (input_) [[unlikely]] {
        begin_batch();
    }
    if (!call.metadata.empty() || methods_->interceptors) [[unlikely]] {
        serve_in_context(call, trace_parent, {});
        return;
    }
    method* const target = methods_->find(call.method);
    if (target != nullptr && !draining_ && admission_->is_plain(*target) &&
        call.time_left.at_start().duration() != clock::duration{} && loop().observer() == nullptr)
        [[likely]] {
        dispatch_plainly(*target, call);
    } else {
        admit(target, call, trace_parent, draining_);
    }
}

void responder::refuse(request& call, const act::error& error)
{
    call.source = &protocol_;
    serve_in_context(call, {}, error);
}

void responder::refuse_unknown(request& call)
{
    run(nullptr, call, {});
}

void responder::dispatch(method* target, request& call,
                         const act::detail::trace_context& trace_parent, const act::error& refusal)
{
    memory_.clear();
    {
        const user_code_guard guard{*this};
        if (call.served) [[unlikely]] {
            answering_ = call.served;
        }
        if (answering_ && answering_->is_cancelled && !refusal) [[unlikely]] {
            run(target, call, errc::cancelled);
        } else if (loop().observer() == nullptr) [[likely]] {
            run(target, call, refusal);
        } else {
            run_observed(target, call, trace_parent, refusal);
        }
        if (answering_) [[unlikely]] {
            end_answering();
        }
    }
    close_if_drained();
}

void responder::send_refusal(call_id id, const act::error& refusal, const method* of)
{
    const bool is_shed = refusal == errc::overloaded;
    if (is_shed) {
        loop().count_shed();
    }
    if (refusal.cause()) { // An interceptor threw it.
        reply_error(id, refusal, of != nullptr ? &of->load : nullptr);
        return;
    }
    const act::error told = is_shed ? overload_refusal() : refusal;
    if (answering_) {
        answering_->error = told;
    }
    if (id) {
        protocol_.reply_error(*id, told, answering_ ? reply_metadata() : nullptr);
    } else if (of != nullptr) {
        on_notification_error(told);
    }
}

errc responder::on_exception(request& call)
{
    const act::error error = to_error(std::current_exception());
    if (call.token) {
        abort(call.token, error);
    } else {
        reply_error(call.id, error, &invoked_->load);
    }
    return kind_of(error);
}

void responder::end_invocation(const request& call)
{
    const std::uint32_t number = *std::exchange(opened_, std::nullopt);
    if (!call.token) [[unlikely]] { // Its operation could not be started.
        admission_->running().remove(number, errc::failed, loop());
    } else if (loop().is_waiting(call.token)) {
        admission_->running()[number].is_under_way = !invoked_->has_stream;
        if (call.has_default_time) [[unlikely]] {
            loop().default_timeout(call.token, call.time_left.at_start());
        }
    }
}

void responder::run_observed(method* target, request& call, act::detail::trace_context trace_parent,
                             const act::error& refusal)
{
    trace_parent.foreign = target == nullptr || target->is_catch_all;
    // A call that no operation stands for is reported by hand.
    act::detail::observation seen;
    const auto report_start = [&] {
        seen.name.assign(target != nullptr ? target->name : label{"serve "}, call.method);
        seen.has_fixed_name = !trace_parent.foreign;
        loop().observer()->began(seen, trace_parent);
    };
    const bool is_reported =
        (target == nullptr || target->answers_at_once) && loop().observer()->keeps_history();
    if (is_reported) {
        report_start();
    }
    const act::detail::trace_scope traced{loop(), is_reported ? seen.own : trace_parent};
    result_refused_ = {};
    const errc failure = run(target, call, refusal);
    const errc outcome = failure != errc{} ? failure : result_refused_;
    if (loop().observer() == nullptr) { // The method may have ended it.
        return;
    }
    if (call.token) {
        if (act::detail::observation* const operation = loop().observed(call.token)) {
            operation->has_fixed_name = !trace_parent.foreign;
        }
    } else if (is_reported || outcome != errc{}) {
        if (!is_reported) { // It was refused before its operation began.
            report_start();
        }
        loop().observer()->ended(seen, nullptr, outcome != errc{} ? outcome : act::error{});
    }
}

act::options responder::open(const request& call)
{
    if (!operations_) {
        operations_.emplace(loop()).serve_peer();
    }
    opened_ =
        admission_->running().add(call, invoked_->load, admission::bytes_kept(*invoked_, call));
    invoked_->load.decoded_size = 0;
    if (memory_.decoded_size() != 0) {
        add_decoded(*opened_, memory_.decoded_size());
    }
    // A method that has a ticket may choose a default of its own first.
    const bool is_timed_later = call.has_default_time && !invoked_->is_coroutine;
    return {.timeout = is_timed_later ? timeout{} : call.time_left.at_start(),
            .group = *operations_};
}

void responder::track(request& call, any_ticket& work)
{
    const token operation = call.token = work.token();
    if (answering_ || !call.metadata.empty() || invoked_->has_stream) [[unlikely]] {
        track_context(call, work);
    }
    admission_->running()[*opened_].work.operation = operation;
    if (call.id && protocol_.defer(*call.id, operation)) {
        calls_.add(*call.id, operation);
    }
}

void responder::add_decoded(std::uint32_t number, std::size_t bytes) noexcept
{
    admission_->running()[number].work.load->decoded_size = bytes;
    admission_->running().add_bytes(number, bytes);
}

void responder::cancel(std::uint64_t id)
{
    if (const auto found = gated_.find(id); found != gated_.end()) {
        found->second->is_cancelled = true;
    }
    if (const token work = calls_.find(id)) {
        loop().cancel(work);
    } else if (admission_) {
        admission_->on_cancel(id);
    }
}

void responder::on_sent()
{
    if (user_code_depth_ == 0) {
        memory_.clear();
    }
    if (admission_) {
        admission_->resume();
        admission_->server().note_activity();
    }
}

std::size_t responder::waiting_bytes() const noexcept
{
    return admission_ ? admission_->waiting().bytes().size() : 0;
}

bool responder::is_full() const noexcept
{
    return admission_ && admission_->is_full();
}

void responder::resume_all()
{
    for (const token work : calls_.tokens()) {
        resume(work);
    }
}

// Answering

void responder::on_item(std::uint32_t number, token stream, payload item)
{
    running_calls::call& streaming = admission_->running()[number];
    // How long a stream lasts says nothing of a queue, and its items tell the caller that it ran.
    streaming.is_under_way = false;
    const call_id id = streaming.reply_to();
    admission_->running().set_item_bytes(number, 0);
    if (id && (aborted_.empty() || !aborted_.contains(stream))) {
        streaming_ = {.number = number, .has_queue = true};
        const act::error error = protocol_.send_item(*id, stream, item);
        streaming_.reset();
        if (error) [[unlikely]] {
            abort(stream, after_running(error));
        }
    }
}

// A ticket's queue now fills, up to its limit of items or of bytes. A `stream_writer` has no queue,
// but its next item waits, and so does a packed copy.
void responder::on_stream_paused(std::size_t item_size) noexcept
{
    constexpr std::size_t most_items = 1024;
    if (streaming_) {
        const std::size_t queued = std::min(
            most_items * item_size, std::max(item_size, act::detail::item_queue::byte_limit));
        admission_->running().set_item_bytes(streaming_->number,
                                             streaming_->has_queue ? queued : 2 * item_size);
    }
}

void responder::on_end(std::uint32_t number, const act::error& error, payload result)
{
    const running_calls::call ended = admission_->running().remove(number, error, loop());
    const token operation = ended.work.operation;
    const call_id id = ended.reply_to();
    if (id) {
        calls_.remove(*id, operation);
    }
    if (!admission_->waiting().empty() || !id) [[unlikely]] {
        on_sent();
    }
    if (!error && aborted_.empty() && deferred_.empty()) [[likely]] {
        replying_ = ended.work.load;
        reply(id, result);
        close_if_drained();
        return;
    }
    const auto keep = protocol_.share(); // The owner's hook may destroy the server.
    const auto cause = aborted_.extract(operation);
    const auto found = deferred_.extract(operation);
    const std::shared_ptr<served_call> state = found ? found.mapped() : nullptr;
    if (state && state->past_gate && !error) {
        leave_gate(state);
    } else {
        const user_code_guard guard{*this};
        const bool has_run =
            state ? (ended.is_under_way && !state->is_at_gate) || state->input || state->output
                  : ended.is_under_way;
        answering_ = state;
        if (cause || error) {
            const method* const held_up =
                state && state->is_at_gate ? methods_->find(state->method()) : nullptr;
            reply_error(id,
                        cause     ? cause.mapped()
                        : has_run ? after_running(error)
                                  : error,
                        held_up != nullptr ? &held_up->load : ended.work.load);
        } else {
            replying_ = ended.work.load;
            reply(id, result);
        }
        if (answering_) {
            end_answering();
        }
    }
    close_if_drained();
}

void responder::reply_error(call_id id, const act::error& error, const method_load* of)
{
    const metadata* beside = nullptr;
    if (answering_) {
        answering_->error = error;
        beside = reply_metadata();
    }
    if (!id) {
        on_notification_error(error);
    } else if (error.cause()) {
        const std::string_view name = methods_ ? methods_->name_of(of) : std::string_view{};
        protocol_.reply_error(*id, withhold_exception(error, name, methods_, loop()), beside);
    } else {
        protocol_.reply_error(*id, without_refusal(error), beside);
    }
}

void responder::refuse_result(std::uint64_t id, const act::error& error)
{
    const act::error told = after_running(error);
    result_refused_ = kind_of(told);
    reply_error(id, told, replying_);
}

void responder::abort(token operation, const act::error& error)
{
    if (operations_) {
        const act::error sent = aborted_.emplace(operation, error).first->second;
        if (act::detail::observation* const seen = loop().observed(operation)) {
            seen->failed_as = kind_of(sent);
        }
        loop().cancel(operation);
    }
}

// The owner's hooks

void responder::on_open()
{
    if (methods_ && methods_->on_open) {
        const user_code_guard guard{*this};
        methods_->on_open(peer{protocol_.share()});
    }
    close_if_drained();
}

void responder::on_close(const act::error& reason)
{
    const user_code_guard guard{*this};
    operations_.reset();
    calls_.clear();
    opened_.reset();
    invoked_call_ = nullptr;
    replying_ = nullptr;
    end_unanswered(reason ? reason : errc::disconnected);
    if (admission_) {
        admission_->clear();
    }
    if (methods_ && methods_->load) {
        methods_->load->note_activity();
    }
    aborted_.clear();
    if (methods_ && methods_->on_close && !methods_->owner_destroyed) {
        methods_->on_close(peer{protocol_.share()}, reason);
    }
}

void responder::on_notification_error(const act::error& error)
{
    if (methods_ && methods_->on_notification_error && !methods_->owner_destroyed) {
        const user_code_guard guard{*this};
        methods_->on_notification_error(peer{protocol_.share()}, error);
    }
}

// Ending

void responder::release_methods() noexcept
{
    releases_methods_ = true;
    if (user_code_depth_ == 0) {
        methods_.reset();
    }
}

void responder::drain()
{
    draining_ = true;
    close_if_drained();
}

// A method that asks for the drain has yet to answer, and `serve` checks again after it.
bool responder::is_drained() const noexcept
{
    return draining_ && user_code_depth_ == 0 && (!operations_ || operations_->empty()) &&
           waiting_bytes() == 0;
}

void responder::close_if_drained()
{
    if (draining_ && is_drained()) [[unlikely]] {
        protocol_.close(errc::shut_down);
    }
}

} // namespace detail
} // namespace act::rpc
