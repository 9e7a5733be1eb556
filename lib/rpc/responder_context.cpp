// A responder's part in metadata, interceptors and typed streams: all that needs a `served_call`.

#include "rpc/admission/admission.hpp"
#include "rpc/served_call.hpp"
#include "rpc/traceparent.hpp"
#include "rpc/user_code_guard.hpp"

#include <act/rpc/streams.hpp>

#include <algorithm>

namespace act::rpc {

void request::set_reply_metadata(std::string_view key, std::string_view value) const
{
    if (detail::served_call* const state = source->serving()->state_of(*this)) {
        state->reply_metadata().set(key, value);
    }
}

namespace detail {
namespace {

/// Takes a method's items straight to the protocol.
class reply_sink final : public item_sink {
public:
    reply_sink(responder& of, std::uint32_t number, std::uint64_t id, token work) noexcept
        : responder_{of}, number_{number}, id_{id}, work_{work}
    {
    }

    [[nodiscard]] bool has_room() override { return !responder_.loop().is_paused(work_); }

    act::error send(payload item) override
    {
        return responder_.write_item(number_, id_, work_, item);
    }

private:
    responder& responder_;
    std::uint32_t number_;
    std::uint64_t id_;
    token work_;
};

act::error no_stream_in_notification()
{
    return explain(errc::unsupported, "the method streams, which a notification cannot");
}

} // namespace

// Interceptors

void responder::serve_in_context(request& call, act::detail::trace_context trace_parent,
                                 const act::error& refusal)
{
    trace_parent = trace_in(call.metadata).value_or(trace_parent);
    if (!methods_->interceptors) {
        method* const target = methods_->find(call.method);
        refusal ? dispatch(target, call, trace_parent, refusal)
                : admit(target, call, trace_parent, draining_);
        return;
    }
    const auto keep = protocol_.share();
    const auto state = std::make_shared<served_call>(call, methods_->interceptors);
    // Not the request's own time, from which admission subtracts the wait.
    state->count_down_from(refusal ? loop().now() : admission_->scheduler().now());
    unanswered_.push_back(*state);
    bool is_through = false;
    {
        const user_code_guard guard{*this};
        is_through = state->run_leading();
    }
    if (state->has_ended() || !methods_) { // An interceptor has closed the connection.
        return;
    }
    call.served = state;
    if (refusal) {
        state->refuse(refusal);
    }
    if (is_through || refusal) {
        pass_to_method(call, trace_parent, draining_);
        return;
    }
    if (!methods_->gate) {
        methods_->gate = served_call::make_gate();
    }
    if (call.id) {
        gated_.emplace(*call.id, state.get());
    }
    state->trace_parent = trace_parent;
    call.metadata = state->metadata();
    admit(methods_->gate.get(), call, trace_parent, draining_);
}

void responder::pass_to_method(request& call, const act::detail::trace_context& trace_parent,
                               bool is_too_late)
{
    call.metadata = call.served->metadata();
    method* const target = methods_->find(call.method);
    if (const act::error refusal = call.served->refusal()) {
        dispatch(target, call, trace_parent, refusal);
    } else {
        admit(target, call, trace_parent, is_too_late);
    }
}

// The call comes to the door again, now for its own method. A drain has already let it in.
void responder::leave_gate(const std::shared_ptr<served_call>& state)
{
    state->is_at_gate = false;
    owned_request kept = *std::exchange(state->past_gate, std::nullopt);
    request& call = kept.view();
    call.time_left = timeout{call.time_left};
    call.token = {};
    call.served = state;
    if (!gate_batch_) {
        gate_batch_.emplace(loop(), [] {});
    }
    if (!gate_batch_->is_set()) { // Those of one turn share a slice, as those of one read do.
        gate_batch_->at_end_of_turn();
        admission_->begin_batch({});
    }
    pass_to_method(call, state->trace_parent, false);
}

// Keeping and ending a call's state

served_call* responder::state_of(const request& call)
{
    const bool is_open =
        call.token ? operations_ && loop().is_waiting(call.token) : invoked_call_ == &call;
    if (!is_open) {
        return nullptr;
    }
    static_cast<void>(loop().time_left(call.token)); // It checks the thread.
    std::shared_ptr<served_call>& state = call.token ? deferred_[call.token] : answering_;
    if (!state) {
        state = std::make_shared<served_call>(call, nullptr);
        unanswered_.push_back(*state);
    }
    return state.get();
}

void responder::track_context(const request& call, any_ticket& work)
{
    if (invoked_->has_stream && !answering_) {
        answering_ = std::make_shared<served_call>(call, nullptr);
        unanswered_.push_back(*answering_);
    }
    if (answering_ && work) {
        answering_->number = *opened_;
        deferred_.emplace(work.token(), std::move(answering_));
    }
    const bool is_traced = trace_in(call.metadata).has_value();
    metadata::builder forwarded;
    for (const auto& [key, value] : call.metadata) {
        if (key == traceparent_key || key == tracestate_key
                ? is_traced
                : std::ranges::find(methods_->forwarded_keys, key) !=
                      methods_->forwarded_keys.end()) {
            forwarded.add(key, value);
        }
    }
    work.set_context(std::move(forwarded).finish().value_or(metadata{}).as_context());
}

const metadata* responder::reply_metadata() const noexcept
{
    return answering_->reply_metadata().empty() ? nullptr : &answering_->reply_metadata();
}

void responder::end_answering()
{
    const std::shared_ptr<served_call> state = std::move(answering_);
    if (const auto found = state->id ? gated_.find(*state->id) : gated_.end();
        found != gated_.end() && found->second == state.get()) {
        gated_.erase(found);
    }
    state->end(state->error, methods_);
}

void responder::end_unanswered(const act::error& reason)
{
    gated_.clear();
    while (!unanswered_.empty()) {
        unanswered_.front().shared_from_this()->end(reason, methods_);
    }
    answering_.reset();
    deferred_.clear();
}

// Typed streams

void responder::resume(token work)
{
    loop().resume(work);
    if (const auto found = deferred_.find(work);
        found != deferred_.end() && found->second->output) {
        found->second->output->on_room();
    }
}

act::error responder::write_item(std::uint32_t number, std::uint64_t id, token work, payload item)
{
    if (!loop().is_waiting(work)) {
        return errc::cancelled;
    }
    admission_->running().set_item_bytes(number, 0);
    streaming_ = {.number = number, .has_queue = false};
    act::error error = protocol_.send_item(id, work, item);
    streaming_.reset();
    return error;
}

std::shared_ptr<item_reader> open_input(const request& call)
{
    auto made = std::make_shared<item_reader>(call.source->loop(), errc::bad_arguments);
    served_call* const state = call.source->serving()->state_of(call);
    if (state == nullptr) {
        made->abort(errc::cancelled);
    } else if (const act::error error = call.id ? call.source->receive_items(*call.id, made)
                                                : no_stream_in_notification()) {
        throw system_error{error};
    } else {
        state->input = made;
    }
    return made;
}

std::shared_ptr<item_writer> open_output(const request& call)
{
    auto made = std::make_shared<item_writer>(call.source->loop());
    served_call* const state = call.source->serving()->state_of(call);
    if (state == nullptr) {
        made->close(errc::cancelled);
    } else if (!call.id) {
        throw system_error{no_stream_in_notification()};
    } else {
        made->attach(std::make_unique<reply_sink>(*call.source->serving(), state->number, *call.id,
                                                  call.token));
        state->output = made;
    }
    return made;
}

} // namespace detail
} // namespace act::rpc
