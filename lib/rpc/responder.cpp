#include <act/core/detail/trace_scope.hpp>
#include <act/rpc/detail/responder.hpp>
#include <act/rpc/peer.hpp>

namespace act::rpc {

peer request::caller() const
{
    return peer{source->share()};
}

namespace detail {

class responder::user_code_guard {
public:
    explicit user_code_guard(responder& of) noexcept : of_{of} { ++of_.user_code_depth_; }
    user_code_guard(const user_code_guard&) = delete;
    user_code_guard& operator=(const user_code_guard&) = delete;

    ~user_code_guard()
    {
        --of_.user_code_depth_;
        if (of_.releases_methods_) [[unlikely]] {
            of_.release_methods();
        }
    }

private:
    responder& of_;
};

responder::responder(protocol& over, std::shared_ptr<method_table> methods, std::size_t max_calls)
    : protocol_{over},
      methods_{std::move(methods)},
      max_calls_{max_calls},
      calls_{over.loop().random_bits()}
{
}

std::shared_ptr<const bool> responder::owner_destroyed() const noexcept
{
    return {methods_, &methods_->owner_destroyed};
}

// Running methods

void responder::serve(request& call, const act::detail::trace_context& trace_parent)
{
    call.source = &protocol_;
    memory_.clear();
    {
        const user_code_guard guard{*this};
        method* const target = methods_->find(call.method);
        if (loop().observer() == nullptr) [[likely]] {
            run(target, call);
        } else {
            run_observed(target, call, trace_parent);
        }
    }
    close_if_drained();
}

void responder::refuse_unknown(request& call)
{
    run(nullptr, call);
}

errc responder::run(method* target, request& call)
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
    if (call.time_left.duration() == clock::duration{}) [[unlikely]] {
        reply_error(call.id, explain(errc::timed_out, "timed out before it began"));
        return errc::timed_out;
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

void responder::run_observed(method* target, request& call, act::detail::trace_context trace_parent)
{
    trace_parent.foreign = target == nullptr || target->is_catch_all;
    // A call that no operation stands for is reported by hand.
    act::detail::observation seen;
    const auto report_start = [&] {
        seen.name.assign(served_label, call.method);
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
    const errc refusal = run(target, call);
    const errc outcome = refusal != errc{} ? refusal : result_refused_;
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

act::options responder::options_for(const request& call)
{
    if (!operations_) {
        operations_.emplace(loop());
    }
    if (operations_->size() >= max_calls_) [[unlikely]] {
        throw system_error{errc::overloaded};
    }
    return {.timeout = call.time_left, .group = *operations_};
}

void responder::cancel(std::uint64_t id)
{
    if (const token work = calls_.find(id)) {
        loop().cancel(work);
    }
}

void responder::resume_all()
{
    for (const token work : calls_.tokens()) {
        loop().resume(work);
    }
}

// Answering

void responder::on_item(call_id id, token stream, payload item)
{
    if (id && (aborted_.empty() || !aborted_.contains(stream))) {
        if (const act::error error = protocol_.send_item(*id, stream, item)) [[unlikely]] {
            abort(stream, error);
        }
    }
}

void responder::on_end(call_id id, token ended, const act::error& error, payload result)
{
    if (id) {
        calls_.remove(*id, ended);
    }
    if (!error && (aborted_.empty() || !aborted_.contains(ended))) [[likely]] {
        reply(id, result);
        close_if_drained();
        return;
    }
    const auto keep = protocol_.share(); // The owner's hook may destroy the server.
    const auto cause = aborted_.extract(ended);
    reply_error(id, cause ? cause.mapped() : error);
    close_if_drained();
}

void responder::reply_error(call_id id, const act::error& error)
{
    id ? protocol_.reply_error(*id, error) : on_notification_error(error);
}

void responder::refuse_result(std::uint64_t id, const act::error& error)
{
    result_refused_ = kind_of(error);
    protocol_.reply_error(id, error);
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

// A method that asks for the drain has yet to answer, and `serve` comes back here after it.
void responder::close_if_drained()
{
    if (draining_ && user_code_depth_ == 0 && (!operations_ || operations_->empty())) [[unlikely]] {
        protocol_.close(errc::shut_down);
    }
}

} // namespace detail
} // namespace act::rpc
