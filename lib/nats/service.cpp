// The serving side of RPC over NATS.

#include "nats/metadata_headers.hpp"
#include "nats/participant.hpp"
#include "nats/reply_subject.hpp"
#include "nats/service_error.hpp"
#include "nats/subject.hpp"
#include "rpc/refusals.hpp"

#include <act/nats/service.hpp>

namespace act::nats {
namespace detail {

/// Hands a server the requests on its subjects, and publishes its replies. Calls go on when a NATS
/// server is lost, as their callers may be on another.
///
/// A NATS server drops a client that does not read, so this side cannot push back. It refuses the
/// requests that have no room to wait.
class replier final : public participant, public rpc::detail::protocol {
    using payload = rpc::detail::payload;

public:
    replier(const initiator& loop, const broker& through, rpc::server& server,
            const std::string& subject, const service_options& chosen)
        : participant{through, loop},
          protocol{loop, endpoint::named(scheme, valid_subject(subject))},
          options_{valid_subject(chosen.queue), chosen.max_clock_skew},
          limits_{server.settings().channel},
          cancel_subject_{fmt::format("{}.{}", subject, cancel_method)},
          check_payload_{server.settings()},
          replies_{server.table()->budget},
          responder_{*this, server.table(), server.settings()}
    {
    }

    void start(act::detail::unique_function<void()> on_released)
    {
        on_released_ = std::move(on_released);
        connection().subscribe({this, cancel_subject_});
        set_listening(true);
        opening_.at_end_of_turn();
    }

    void wait_ready(ticket<void> ready)
    {
        if (is_leaving_) {
            std::move(ready).fail(errc::shut_down);
            return;
        }
        when_subscribed([this, ready = std::move(ready)](const act::error& error) mutable {
            std::move(ready).fail(closed_ ? errc::shut_down : error, {});
        });
    }

    std::shared_ptr<protocol> share() override { return {shared_from_this(), this}; }
    [[nodiscard]] status state() const noexcept override { return {!closed_, true, true, 0, {}}; }
    [[nodiscard]] act::error close_reason() const noexcept override { return closed_; }
    [[nodiscard]] std::shared_ptr<act::detail::memory_budget> budget() const override
    {
        return responder_.budget();
    }

    void call(any_ticket&& caller, const rpc::detail::outgoing_request& request) override
    {
        std::move(caller).fail(notify(request));
    }

    act::error notify(const rpc::detail::outgoing_request& /*request*/) override
    {
        return explain(errc::unsupported,
                       "a caller on NATS cannot be called back: have it serve a subject");
    }

    rpc::detail::responder* serving() noexcept override { return &responder_; }

    bool defer(std::uint64_t id, token /*work*/) override
    {
        if (id == running_id_) {
            add_call(id, std::exchange(running_, {}));
        }
        return true;
    }

    act::error reply(std::uint64_t id, payload result, const rpc::metadata* beside) override
    {
        act::error error;
        if (const route to = route_of(id); !to.reply.empty()) {
            const std::size_t before = queue.bytes_held();
            std::string headers;
            add_headers(headers, beside);
            error = before < limits_.max_queued
                        ? publish_value(to.reply, headers, 0, result, limits_)
                        : errc::overloaded;
            responder_.on_reply_size(queue.bytes_held() - before);
            replies_.resize(queue.bytes_held());
        }
        if (!error) {
            remove_call(id);
        }
        return error;
    }

    void reply_error(std::uint64_t id, const act::error& error,
                     const rpc::metadata* beside) override
    {
        refuse(route_of(id), error, beside);
        remove_call(id);
    }

    act::error send_item(std::uint64_t /*id*/, token /*work*/, payload /*item*/) override
    {
        return explain(errc::unsupported, "the method streams, which NATS cannot carry");
    }

    bool has_room_for_replies() override
    {
        replies_.resize(queue.bytes_held());
        const bool has_room = queue.size() <= limits_.max_unread_replies && replies_.has_room();
        if (!has_room && !std::exchange(awaits_room_, true)) {
            flush([this](const act::error& /*error*/) {
                awaits_room_ = false;
                responder_.on_sent();
            });
        }
        return has_room;
    }

    void on_sent() override
    {
        replies_.resize(queue.bytes_held());
        responder_.on_sent();
    }

    // Each method has its own subscription, so services that share a subject get only what they
    // can answer. A queue group gets one copy, however many of its subscriptions match.
    void on_bind(std::optional<std::string_view> name) override
    {
        if (!is_leaving_) {
            const std::string wanted = fmt::format("{}.{}", remote().host(), name.value_or(">"));
            connection().subscribe({this, name ? valid_subject(wanted) : wanted, options_.queue});
        }
    }

    void drain() override
    {
        if (!std::exchange(is_leaving_, true)) {
            connection().unsubscribe(*this, /*only_queues=*/true);
        }
        responder_.drain();
    }

    void on_shutdown() override { close(errc::shut_down); }

    // NATS gives callers no disconnect, so each is sent an error.
    void close(const act::error& reason) override
    {
        if (closed_) {
            return;
        }
        const auto keep = share();
        closed_ = reason;
        is_leaving_ = true;
        opening_.cancel();
        refuse(std::exchange(running_, {}), errc::shut_down);
        while (!calls_.empty()) {
            reply_error(calls_.begin()->first, errc::shut_down, nullptr);
        }
        linger(limits_.close_timeout, std::move(on_released_));
        responder_.on_close(reason);
        responder_.release_methods();
    }

    void on_message(const message& request) override
    {
        if (request.subject == cancel_subject_) [[unlikely]] {
            if (const auto found = by_key_.find(request.data); found != by_key_.end()) {
                const std::uint64_t id = found->second;
                remove_call(id);
                responder_.cancel(id);
            }
            return;
        }
        // With a longer reply subject, the answer's first line would close the connection.
        if (request.subject.size() <= remote().host().size() ||
            request.reply.size() > 3 * max_subject) [[unlikely]] {
            return;
        }
        if (!batch_end_.is_set()) {
            batch_start_ = loop().now();
            batch_end_.at_end_of_turn();
            // A backlog at the NATS server shows only in the wall clock, which `time_left` reads.
            responder_.on_input({batch_start_});
        }
        const route to{request.reply, batch_start_};
        if (closed_) [[unlikely]] {
            refuse(to, errc::shut_down);
            return;
        }
        running_ = to;
        run(running_id_ = ++last_id_, request);
        add_call(running_id_, std::exchange(running_, {})); // It waits, unless it was answered.
    }

private:
    /// Where a call's reply goes, and when the call came.
    struct route {
        std::string_view reply;
        time_point arrived;
    };

    struct open_call {
        std::string reply;
        time_point arrived;
    };

    void run(std::uint64_t id, const message& request)
    {
        rpc::request call;
        call.method = request.subject.substr(remote().host().size() + 1);
        if (!request.reply.empty()) {
            call.id = id;
            call.time_left = reply_subject{request.reply}.time_left({}, loop().wall_time(),
                                                                    options_.max_clock_skew);
        }
        // A plain requester sends neither a deadline nor a cancel, so nothing else would end it.
        if (call.id && !call.time_left.is_set()) {
            call.time_left = limits_.call_timeout;
            call.has_default_time = true;
        }
        const std::string_view params = request.data.empty() ? "\x90" : request.data;
        const std::optional<rpc::metadata> beside =
            request.headers.text.empty() ? rpc::metadata{} : metadata_in(request.headers);
        if (const act::error fault = check_payload_(params)) [[unlikely]] {
            reply_error(id, fault, nullptr);
            return;
        }
        call.params = rpc::value_view::trust(params);
        call.metadata = beside.value_or(rpc::metadata{});
        if (!beside) [[unlikely]] {
            responder_.refuse(call, rpc::detail::metadata_over_limit());
        } else if (call.method.starts_with(rpc::detail::reserved_prefix)) [[unlikely]] {
            responder_.refuse_unknown(call);
        } else if (responder_.is_full() || responder_.waiting_bytes() >= max_unread_) [[unlikely]] {
            responder_.refuse(call, errc::overloaded);
        } else {
            const std::uint64_t trace = request.headers.number(trace_header).value_or(0);
            responder_.serve(call, {.trace = trace,
                                    .span = request.headers.number(span_header).value_or(0),
                                    .remote = trace != 0});
        }
    }

    void add_call(std::uint64_t id, const route& to)
    {
        if (!to.reply.empty()) {
            const open_call& kept =
                calls_.try_emplace(id, std::string{to.reply}, to.arrived).first->second;
            if (const std::string_view key = reply_subject{kept.reply}.key(); !key.empty()) {
                by_key_.emplace(key, id);
            }
        }
    }

    /// It has no reply subject if the call was cancelled.
    [[nodiscard]] route route_of(std::uint64_t id) const
    {
        if (id == running_id_ && !running_.reply.empty()) {
            return running_;
        }
        const auto found = calls_.find(id);
        return found != calls_.end() ? route{found->second.reply, found->second.arrived} : route{};
    }

    void remove_call(std::uint64_t id)
    {
        if (id == running_id_ && !running_.reply.empty()) {
            running_ = {};
        } else if (const auto ended = calls_.extract(id)) {
            const auto keyed = by_key_.find(reply_subject{ended.mapped().reply}.key());
            if (keyed != by_key_.end() && keyed->second == id) {
                by_key_.erase(keyed);
            }
        }
    }

    void refuse(const route& to, const act::error& error, const rpc::metadata* beside = nullptr,
                std::uint64_t tag = 0)
    {
        if (!to.reply.empty() && queue.bytes_held() / 2 < limits_.max_queued) {
            service_error told{error == errc::timed_out ? add_clock_skew_hint(error, to) : error};
            add_headers(told.headers, beside);
            publish({.subject = to.reply, .headers = {told.headers}, .data = told.body}, tag);
        }
    }

    // Delay and clock skew look the same, so both are refused. With skew the caller is still
    // waiting, so the error names it.
    [[nodiscard]] act::error add_clock_skew_hint(const act::error& error, const route& to) const
    {
        const clock::duration transit_time =
            reply_subject{to.reply}
                .transit_time(loop().now() - to.arrived, loop().wall_time())
                .duration();
        if (transit_time <= options_.max_clock_skew.duration()) {
            return error;
        }
        return explain(
            errc::timed_out,
            fmt::format("{}: the request was held up for {} ms, or the responder's clock "
                        "is that far ahead of the caller's, which is over max_clock_skew",
                        error.message(), transit_time / std::chrono::milliseconds{1}));
    }

    // The error is tried only once, since it too may be over the server's limit.
    void on_too_large(const message& refused, std::uint64_t tries, act::error error) override
    {
        if (tries == 0) {
            refuse({refused.subject, {}}, error, nullptr, 1);
        }
    }

    service_options options_;
    channel_options limits_;
    std::size_t max_unread_ = connection().options().max_unread;
    std::string cancel_subject_;
    payload_check check_payload_;
    act::detail::unique_function<void()> on_released_;
    bool is_leaving_ = false;
    act::error closed_;

    std::uint64_t last_id_ = 0;
    /// A call that is answered while it is read needs no place in the tables.
    std::uint64_t running_id_ = 0;
    route running_;
    std::map<std::uint64_t, open_call> calls_;
    std::map<std::string_view, std::uint64_t> by_key_;

    act::detail::memory_charge replies_;
    bool awaits_room_ = false;
    time_point batch_start_;

    rpc::detail::responder responder_;
    alarm batch_end_{loop(), [] {}};
    alarm opening_{loop(), [this] {
                       const auto keep = share();
                       responder_.on_open();
                   }};
};

} // namespace detail

service::service(const initiator& loop, const broker& through, rpc::server& server,
                 const std::string& subject, const service_options& chosen)
    : loop_{loop}
{
    const auto made = std::make_shared<detail::replier>(loop, through, server, subject, chosen);
    server.table()->watch(made->share());
    replier_ = made;
    server.adopt(made->share(), [&](act::detail::unique_function<void()> on_released) {
        made->start(std::move(on_released));
        return nullptr;
    });
}

service::~service()
{
    if (const auto replier = replier_.lock()) {
        replier->close(errc::disconnected);
    }
}

void service::wait_ready(const std::weak_ptr<detail::replier>& of, ticket<void> ready)
{
    const auto replier = of.lock();
    replier ? replier->wait_ready(std::move(ready)) : std::move(ready).fail(errc::shut_down);
}

} // namespace act::nats
