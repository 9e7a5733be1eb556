#include <act/core/detail/trace_scope.hpp>
#include <act/rpc/detail/session.hpp>

#include <algorithm>

namespace act::rpc::detail {

responder::responder(session& owner) : session_{owner}, calls_{owner.loop().driver()->random_bits()}
{
}

std::shared_ptr<const bool> responder::owner_retired() const noexcept
{
    return {session_.methods_, &session_.methods_->retired};
}

errc responder::serve(method* target, request& call)
{
    if (target == nullptr) [[unlikely]] {
        if (call.id) {
            reply_error(call.id, unknown_method_error(call.method));
        }
        return errc::unknown_method;
    }
    if (draining_) [[unlikely]] {
        reply_error(call.id, errc::shut_down);
        return errc::shut_down;
    }
    try {
        target->invoke(*this, call);
    } catch (...) {
        const act::error error = to_error(std::current_exception());
        call.token ? abort(call.token, error) : reply_error(call.id, error);
        return kind_of(error);
    }
    return {};
}

errc responder::serve_for_outcome(method* target, request& call)
{
    result_refused_ = {};
    const errc refusal = serve(target, call);
    return refusal != errc{} ? refusal : result_refused_;
}

void responder::serve_observed(method* target, request& call, trace_context cause)
{
    act::detail::dispatcher& state = *loop().state();
    cause.foreign = target == nullptr || target->is_catch_all;
    // A call that no operation stands for is reported by hand.
    act::detail::observation seen;
    const auto report_start = [&] {
        seen.name.assign(served_label, call.method);
        seen.has_fixed_name = !cause.foreign;
        state.observer()->began(seen, cause);
    };
    const bool is_reported =
        (target == nullptr || target->answers_at_once) && state.observer()->keeps_history();
    if (is_reported) {
        report_start();
    }
    const act::detail::trace_scope traced{loop(), is_reported ? seen.own : cause};
    const errc outcome = serve_for_outcome(target, call);
    if (state.observer() == nullptr) { // The method may have ended it.
        return;
    }
    if (call.token) {
        if (act::detail::observation* const operation = loop().observed(call.token)) {
            operation->has_fixed_name = !cause.foreign;
        }
    } else if (is_reported || outcome != errc{}) {
        if (!is_reported) { // It was refused before its operation began.
            report_start();
        }
        state.observer()->ended(seen, nullptr, outcome != errc{} ? outcome : act::error{});
    }
}

void responder::refuse_result(call_id id, act::error error)
{
    result_refused_ = kind_of(error);
    reply_error(id, error);
}

void responder::reply_error(call_id id, act::error error)
{
    if (!id) {
        session_.report_notification_error(error);
        return;
    }
    // It fails only if the connection has closed, which tells the caller as much.
    static_cast<void>(line().send_reply(
        [&](byte_buffer& out) {
            wire::write_error(out, *id, error, session_.peer_is_act(),
                              line().options().max_message);
        },
        /*even_if_full=*/true));
}

act::options responder::options_for(const request& call)
{
    if (!operations_) {
        operations_.emplace(loop());
    }
    if (operations_->size() >= line().options().max_calls) [[unlikely]] {
        throw system_error{errc::overloaded};
    }
    return {.timeout = call.time_left, .group = *operations_};
}

void responder::remember(const request& call)
{
    if (!call.id || session_.peer_kind_ == session::peer_kind::plain) {
        return;
    }
    // A server's call can overtake its answer to the hello, which says if items may be sent.
    if (!session_.peer_is_act()) [[unlikely]] {
        loop().pause(call.token);
    }
    calls_.add(*call.id, call.token);
}

act::error responder::forget(call_id id, token ended, const act::error& error)
{
    if (id) {
        calls_.remove(*id, ended);
    }
    if (!aborted_.empty()) [[unlikely]] {
        if (const auto cause = aborted_.extract(ended)) {
            return cause.mapped();
        }
    }
    return error;
}

void responder::end_with_error(call_id id, act::error error)
{
    const auto keep = session_.share(); // The owner's hook may destroy the server.
    reply_error(id, error);
    close_if_drained();
}

void responder::abort(token operation, act::error error)
{
    if (operations_) {
        const act::error sent = aborted_.emplace(operation, error).first->second;
        if (act::detail::observation* const seen = loop().observed(operation)) {
            seen->failed_as = kind_of(sent);
        }
        loop().cancel(operation);
    }
}

void responder::cancel(std::uint64_t id)
{
    if (const served_calls::entry* const found = calls_.find(id)) {
        loop().cancel(found->token);
    }
}

// Streams

bool responder::accepts_items(std::uint64_t id, token stream)
{
    if (!session_.peer_is_act() || calls_.find(id) == nullptr) [[unlikely]] {
        abort(stream, explain(errc::unsupported, "the method streams, which needs an act peer"));
        return false;
    }
    return aborted_.empty() || !aborted_.contains(stream);
}

void responder::charge(std::uint64_t id, token stream, std::size_t size)
{
    std::int64_t& credit = calls_.find(id)->credit;
    credit -= static_cast<std::int64_t>(size) + wire::item_overhead;
    if (credit <= 0) {
        loop().pause(stream);
    } else if (line().is_congested()) {
        loop().pause(stream);
        congested_streams_.push_back(id);
    }
}

void responder::add_credit(std::uint64_t id, std::uint64_t credit)
{
    if (served_calls::entry* const stream = calls_.find(id)) {
        const auto missing = static_cast<std::uint64_t>(wire::stream_window - stream->credit);
        stream->credit += static_cast<std::int64_t>(std::min(credit, missing));
        if (stream->credit > 0) {
            loop().resume(stream->token);
        }
    }
}

void responder::resume_streams()
{
    if (!congested_streams_.empty() && !line().is_congested()) {
        for (const std::uint64_t id : std::exchange(congested_streams_, {})) {
            add_credit(id, 0);
        }
    }
}

void responder::resume_early_calls()
{
    for (const token call : calls_.tokens()) {
        loop().resume(call);
    }
}

// Ending

void responder::drain()
{
    draining_ = true;
    close_if_drained();
}

void responder::close_if_idle()
{
    // A method that asks for the drain has yet to answer; the session comes back here after it.
    if (session_.calls_out_ == 0 && (!operations_ || operations_->empty())) {
        line().close(errc::shut_down);
    }
}

void responder::reset()
{
    operations_.reset();
    calls_.clear();
    aborted_.clear();
    congested_streams_.clear();
}

} // namespace act::rpc::detail
