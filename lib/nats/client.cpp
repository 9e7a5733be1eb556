// The calling side of RPC over NATS.

#include "nats/metadata_headers.hpp"
#include "nats/participant.hpp"
#include "nats/reply_subject.hpp"
#include "nats/service_error.hpp"
#include "nats/subject.hpp"
#include "rpc/refusals.hpp"
#include "rpc/traceparent.hpp"

#include <act/channel/detail/call_table.hpp>
#include <act/nats/client.hpp>

namespace act::nats {
namespace detail {
namespace {

using act::detail::call_table;
using rpc::detail::outgoing_request;
using rpc::detail::result_reader;

/// Publishes a client's calls, and finds the call that each reply belongs to. A call's random id
/// is its secret too.
class requester final : public participant, public rpc::detail::protocol {
public:
    requester(const initiator& loop, const broker& through, const endpoint& remote,
              std::shared_ptr<rpc::detail::method_table> hooks, const rpc::options& chosen)
        : participant{through, loop},
          protocol{loop, remote},
          limits_{chosen.channel},
          subject_{valid_subject(remote.host()) + '.'},
          cancel_subject_{subject_ + std::string{cancel_method}},
          inbox_{fmt::format("{}.{}.", connection().options().inbox_prefix, random_name(loop, 6))},
          calls_{loop, id_policy::random(64), limits_.max_calls},
          check_payload_{chosen},
          responder_{*this, std::move(hooks), {}},
          opening_{loop, [this] {
                       const auto keep = share();
                       responder_.on_open();
                   }}
    {
        connection().subscribe({this, inbox_ + '*'});
        opening_.at_end_of_turn();
    }

    std::shared_ptr<protocol> share() override { return {shared_from_this(), this}; }
    [[nodiscard]] status state() const noexcept override
    {
        return {!closed_, true, true, strays_, limits_.call_timeout};
    }
    [[nodiscard]] act::error close_reason() const noexcept override { return closed_; }

    void call(any_ticket&& caller, const outgoing_request& request) override
    {
        if (caller.stopped()) [[unlikely]] {
            return;
        }
        act::error refusal = calls_.is_full() ? errc::overloaded : admit(request.method);
        if (request.items != nullptr) [[unlikely]] {
            refusal = explain(errc::unsupported, "the caller streams, which NATS cannot carry");
        }
        if (!refusal && !limits_.wait_for_connection) {
            refusal = connection().check_call();
        }
        if (refusal) [[unlikely]] {
            std::move(caller).fail(refusal);
            return;
        }
        caller.default_timeout(limits_.call_timeout);
        std::string headers;
        if (auto* const seen = caller.observed(); seen != nullptr && seen->own.trace != 0) {
            const act::detail::trace_context cause = seen->propagate();
            header_lines::add(headers, trace_header, cause.trace);
            header_lines::add(headers, span_header, cause.span);
            const rpc::metadata traced = rpc::detail::with_traceparent(request.metadata, cause);
            add_headers(headers, &traced);
        } else {
            add_headers(headers, request.metadata);
        }
        call_table::entry& added = calls_.add(call_table::use::awaited, 0);
        const std::size_t start = queue.bytes_held();
        if (const act::error error = publish_value(subject_, headers, added.id, request.arguments,
                                                   limits_)) [[unlikely]] {
            calls_.remove(added);
            std::move(caller).fail(error);
            return;
        }
        added.context = request.result;
        added.position = queue.position_of(start);
        added.size = static_cast<std::uint32_t>(queue.bytes_held() - start);
        added.caller = std::move(caller);
        added.caller.on_cancel([this, id = added.id] { abandon(id); });
        set_listening(true);
    }

    act::error notify(const outgoing_request& request) override
    {
        if (closed_) {
            return errc::disconnected;
        }
        if (const act::error refusal = admit(request.method)) {
            report(refusal);
            return {};
        }
        std::string headers;
        add_headers(headers, request.metadata);
        if (const act::error error =
                publish_value(subject_, headers, 0, request.arguments, limits_)) {
            return error;
        }
        if (std::exchange(unconfirmed_batch_, queue.position_of(0)) != queue.position_of(0)) {
            unconfirmed_ = std::make_shared<std::size_t>();
            flush([this, count = unconfirmed_](const act::error& error) {
                report(error, error ? *count : 0);
            });
        }
        ++*unconfirmed_;
        return {};
    }

    void drain() override { responder_.drain(); }
    void on_shutdown() override { close(errc::shut_down); }

    void close(const act::error& reason) override
    {
        const auto keep = share();
        if (closed_) {
            responder_.release_methods();
            return;
        }
        const std::shared_ptr<const bool> is_destroyed = responder_.owner_destroyed();
        closed_ = reason;
        opening_.cancel();
        fail_calls(calls_.clear(), errc::disconnected);
        // The flush that is to confirm notifications shares their count.
        const bool may_report = unconfirmed_.use_count() > 1;
        queue.size() != 0 || may_report ? linger(limits_.close_timeout) : release();
        responder_.on_close(reason);
        if (*is_destroyed || !may_report) {
            responder_.release_methods();
        }
    }

    void on_message(const message& incoming) override
    {
        const std::optional<std::uint64_t> id = reply_subject{incoming.subject}.call();
        call_table::entry* const found = id ? calls_.find(*id) : nullptr;
        if (found == nullptr) [[unlikely]] {
            // While two servers have the inbox, each reply comes twice.
            strays_ += connection().is_moving() ? 0 : 1;
            return;
        }
        any_ticket caller = std::move(found->caller);
        const auto& result = *static_cast<const result_reader*>(found->context);
        calls_.remove(*found);
        set_listening(calls_.size() != 0);
        const std::string_view value = incoming.data.empty() ? "\xc0" : incoming.data;
        if (result.reply_metadata != nullptr && !incoming.has_no_responders) [[unlikely]] {
            const std::optional<rpc::metadata> beside = metadata_in(incoming.headers);
            if (!beside) {
                std::move(caller).fail(rpc::detail::metadata_over_limit());
                return;
            }
            *result.reply_metadata = *beside;
        }
        if (incoming.has_no_responders) [[unlikely]] {
            std::move(caller).fail(
                explain(errc::no_responders, fmt::format("no responders on {}", remote())));
        } else if (const act::error error = service_error::in(incoming)) [[unlikely]] {
            std::move(caller).fail(error);
        } else if (const act::error fault = check_payload_(value)) [[unlikely]] {
            std::move(caller).fail(fault);
        } else {
            responder_.memory().clear();
            // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is one whole value.
            result.complete(value.data(), responder_.memory(), caller);
        }
    }

    // A call that was sent may be running, but its reply may have come while nobody listened.
    void on_server_lost(const act::error& error) override
    {
        fail_calls(calls_.remove_before(queue.position_of(0)), error);
    }

    [[nodiscard]] bool waits_for_server() const noexcept override
    {
        return limits_.wait_for_connection && calls_.size() != 0;
    }

    void on_unreachable(const act::error& error) override
    {
        for (call_table::entry& unsent : calls_.clear()) {
            std::move(unsent.caller).fail(error);
        }
        set_listening(false);
    }

private:
    /// Points `subject_` at `method`, or says why it cannot be called now.
    act::error admit(std::string_view method)
    {
        if (closed_ || queue.bytes_held() >= limits_.max_queued) [[unlikely]] {
            return closed_ ? errc::disconnected : errc::overloaded;
        }
        const std::size_t prefix_size = remote().host().size() + 1;
        if (method.empty() || method != std::string_view{subject_}.substr(prefix_size)) {
            if (method.starts_with(rpc::detail::reserved_prefix)) {
                return rpc::detail::unknown_method_error(method);
            }
            std::string named = subject_.substr(0, prefix_size).append(method);
            if (const act::error fault = check_subject(named)) {
                return fault;
            }
            subject_ = std::move(named);
        }
        return {};
    }

    // The time left is stamped now, however long the call has waited for a server.
    void prepare(message& outgoing, std::uint64_t id) override
    {
        if (id != 0) {
            const timeout left = calls_.at(id).caller.time_left();
            key_for(id);
            reply_subject::append_times(key_, left, loop().wall_time());
            outgoing.reply = key_;
        }
    }

    void on_too_large(const message& refused, std::uint64_t id, act::error error) override
    {
        if (id != 0) {
            std::move(calls_.at(id).caller).fail(error);
            calls_.remove(calls_.at(id));
            set_listening(calls_.size() != 0);
        } else if (refused.subject != cancel_subject_) {
            --*unconfirmed_;
            report(error);
        }
    }

    void abandon(std::uint64_t id)
    {
        call_table::entry& unwanted = calls_.at(id);
        unwanted.caller = {};
        withdraw_or_cancel(unwanted);
        // Without a PING, short timeouts on calls would hide a server that has stalled.
        if (queue.size() != 0 && !has_flush_queued()) {
            flush([](const act::error& /*error*/) {});
        }
        calls_.remove(unwanted);
        set_listening(calls_.size() != 0);
    }

    void fail_calls(std::vector<call_table::entry> ended, const act::error& error)
    {
        for (call_table::entry& each : ended) {
            withdraw_or_cancel(each);
            std::move(each.caller).fail(error);
        }
        set_listening(calls_.size() != 0);
    }

    // Any replica may have the call, so all are told. To reveal the key is safe, as the call has
    // ended.
    void withdraw_or_cancel(const call_table::entry& call)
    {
        if (!queue.withdraw(call.position, call.size) && queue.bytes_held() < limits_.max_queued) {
            publish({.subject = cancel_subject_, .data = key_for(call.id)});
        }
    }

    std::string_view key_for(std::uint64_t id)
    {
        reply_subject::append_key(key_.assign(inbox_), id);
        return key_;
    }

    void call_hook(const act::error& error) override { responder_.on_notification_error(error); }

    channel_options limits_;
    /// Of the last method that was called.
    std::string subject_;
    std::string cancel_subject_;
    std::string inbox_;
    std::string key_;

    call_table calls_;
    payload_check check_payload_;
    std::uint64_t strays_ = 0;
    act::error closed_;

    /// How many notifications the latest flush is to confirm.
    std::shared_ptr<std::size_t> unconfirmed_;
    /// Where the queue began when that flush was asked for. It moves on as the queue is sent.
    std::uint64_t unconfirmed_batch_ = 0;
    rpc::detail::responder responder_;
    alarm opening_;
};

} // namespace
} // namespace detail

rpc::options broker::dialling(rpc::options chosen) const
{
    chosen.opener = [self = *this, other = chosen.opener](
                        const initiator& loop, const endpoint& remote, const auto& methods,
                        const rpc::options& limits) -> rpc::detail::owned_protocol {
        if (remote.scheme() == detail::scheme) {
            return {std::make_shared<detail::requester>(loop, self, remote, methods, limits)};
        }
        return other ? other(loop, remote, methods, limits) : rpc::detail::owned_protocol{};
    };
    return chosen;
}

client::client(const initiator& loop, const broker& through, const std::string& subject,
               const rpc::options& chosen)
    : rpc::client{loop, endpoint::named(detail::scheme, subject), through.dialling(chosen)}
{
}

} // namespace act::nats
