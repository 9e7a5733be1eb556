// The way out for a call that has metadata or interceptors.

#include "rpc/result_relay.hpp"

#include <act/proactor/spawn.hpp>
#include <act/rpc/detail/item_writer.hpp>
#include <act/rpc/peer.hpp>

namespace act::rpc {
namespace detail {
namespace {

/// Stands between a caller and the protocol, so that it sees the outcome. The operation that it
/// waits for owns it: its interceptors' coroutine, or the call that it makes.
class outgoing_interception final : public intercepted_call,
                                    public std::enable_shared_from_this<outgoing_interception> {
public:
    /// Throws if the arguments cannot be packed.
    outgoing_interception(std::shared_ptr<protocol> over, const outgoing_request& request,
                          std::optional<rpc::reply_metadata> wanted)
        : intercepted_call{*over, over->interceptors, request.method, request.result == nullptr},
          over_{std::move(over)},
          relay_{request.result != nullptr ? *request.result : result_reader{}},
          wanted_{std::move(wanted)},
          items_{request.items != nullptr ? request.items->shared_from_this() : nullptr},
          is_safe_to_repeat_{request.is_safe_to_repeat},
          reads_items_{request.reads_items}
    {
        request.arguments.write(arguments_);
        params_ = value_view::trust(arguments_.view());
        metadata_ = *request.metadata;
        own_reader_.reply_metadata = &reply_metadata_;
    }

    outgoing_interception(const outgoing_interception&) = delete;
    outgoing_interception& operator=(const outgoing_interception&) = delete;
    ~outgoing_interception() { std::move(caller_).fail(errc::disconnected); }

    /// A notification has no `caller`. Returns its error, if that is known at once.
    act::error begin(any_ticket caller)
    {
        const initiator& loop = over_->loop();
        const timeout call_timeout = over_->state().call_timeout;
        caller_ = std::move(caller);
        caller_.default_timeout(call_timeout);
        if (wanted_) { // After a cancel or a timeout, the caller's handler may run before `end`.
            caller_.on_cancel([wanted = *wanted_] { *wanted = {}; });
        }
        time_left_ = caller_ ? caller_.time_left() : call_timeout;
        time_left_.count_down(loop, loop.now());
        if (run_leading()) {
            send();
            return outcome_.value_or(act::error{});
        }
        if (!chain_->coroutines) {
            chain_->coroutines.emplace(loop);
        }
        const auto self = shared_from_this();
        act::spawn(
            loop,
            {.timeout = caller_ ? timeout{} : call_timeout,
             .parent = caller_ ? caller_.token() : no_parent,
             .group = *chain_->coroutines,
             .label = "interceptors"},
            [self] { return self->run_rest(); }, loop.by_index([self](const event<void>& done) {
                done.error ? self->end(done.error) : self->send();
            }));
        return {};
    }

private:
    void send()
    {
        if (refusal_ || (caller_ && caller_.stopped()) || (chain_ && chain_->is_owner_destroyed)) {
            end(refusal_ ? refusal_ : errc::disconnected);
            return;
        }
        outgoing_request request{.method = method_,
                                 .arguments = payload::arguments(params_),
                                 .is_safe_to_repeat = is_safe_to_repeat_,
                                 .metadata = metadata_.empty() ? nullptr : &metadata_,
                                 .items = items_.get(),
                                 .reads_items = reads_items_};
        if (is_notification()) {
            end(over_->notify(request));
            return;
        }
        ticket<value> sent = over_->loop().start<value>(
            [self = shared_from_this()](const event<value>& next) { self->on_event(next); },
            {.parent = caller_.token()});
        sent.default_label("send ", method_);
        request.result = &own_reader_;
        over_->call(std::move(sent), request);
        params_ = {};
        arguments_ = {};
    }

    void on_event(const event<value>& next)
    {
        if (next.more) {
            if (!relay_.pass_item(over_->loop(), next, caller_)) {
                over_->loop().cancel(next.token);
            }
            return;
        }
        if (!next.error && !caller_.stopped()) {
            relay_.pass_result(next.value, caller_);
        }
        end(next.error);
    }

    void end(const act::error& error)
    {
        const bool is_given_up = caller_ && caller_.stopped();
        const act::error outcome = is_given_up ? caller_.stop_reason() : error;
        if (wanted_ && !is_given_up) {
            **wanted_ = reply_metadata_;
        }
        std::move(caller_).fail(outcome);
        finish(outcome, nullptr);
    }

    std::shared_ptr<protocol> over_;
    any_ticket caller_;
    byte_buffer arguments_;
    result_reader own_reader_ = typed_result_reader<value>::instance;
    result_relay relay_;
    std::optional<rpc::reply_metadata> wanted_;
    std::shared_ptr<item_writer> items_;
    bool is_safe_to_repeat_;
    bool reads_items_;
};

} // namespace
} // namespace detail

peer peer::with(const metadata& sent) const
{
    detail::call_extras extras = extras_ ? *extras_ : detail::call_extras{};
    extras.sent.set(sent);
    peer changed{get_protocol()};
    changed.extras_ = std::make_shared<detail::call_extras>(std::move(extras));
    return changed;
}

peer peer::with(std::string_view key, std::string_view value) const
{
    return with(metadata{{key, value}});
}

peer peer::with(const reply_metadata& received) const
{
    peer changed{get_protocol()};
    changed.extras_ = std::make_shared<detail::call_extras>(
        detail::call_extras{extras_ ? extras_->sent : metadata{}, received});
    return changed;
}

void peer::call_with_extras(any_ticket caller, detail::outgoing_request request) const
{
    if (caller.stopped()) {
        return;
    }
    metadata sent;
    std::shared_ptr<detail::outgoing_interception> between;
    try {
        if (const auto* const context = caller.context()) {
            sent = metadata::from_context(*context);
        }
        if (extras_) {
            sent.set(extras_->sent);
        }
        request.metadata = &sent;
        if (protocol_->interceptors || (extras_ && extras_->received)) {
            between = std::make_shared<detail::outgoing_interception>(
                protocol_, request, extras_ ? extras_->received : std::nullopt);
        }
    } catch (...) {
        std::move(caller).fail(to_error(std::current_exception()));
        return;
    }
    if (between) {
        between->begin(std::move(caller));
    } else {
        request.metadata = sent.empty() ? nullptr : &sent;
        protocol_->call(std::move(caller), request);
    }
}

act::error peer::notify_with_extras(detail::outgoing_request request) const
{
    const metadata sent = extras_ ? extras_->sent : metadata{};
    if (!protocol_->interceptors) {
        request.metadata = sent.empty() ? nullptr : &sent;
        return protocol_->notify(request);
    }
    request.metadata = &sent;
    try {
        return std::make_shared<detail::outgoing_interception>(protocol_, request, std::nullopt)
            ->begin({});
    } catch (...) {
        return to_error(std::current_exception());
    }
}

void peer::end_interceptors(detail::protocol& of) noexcept
{
    if (const auto chain = std::exchange(of.interceptors, nullptr)) {
        chain->on_owner_destroyed();
    }
}

} // namespace act::rpc
