#include "nats/calling.hpp"

#include "nats/reply_subject.hpp"
#include "nats/service_error.hpp"
#include "nats/subject.hpp"

#include <act/rpc/detail/encoding/reader.hpp>
#include <act/rpc/detail/method_table.hpp>

#include <asio/post.hpp>

#include <limits>

namespace act::nats::detail {

namespace wire = rpc::detail::wire;

calling::calling(const initiator& loop, const broker& through, const std::string& subject,
                 const rpc::options& chosen, std::weak_ptr<refusal_hook> on_refusal)
    : translator{loop, through, subject, chosen},
      on_refusal_{std::move(on_refusal)},
      key_{fmt::format("{}.{}.", way().options().inbox_prefix, random_name(6))},
      inbox_size_{key_.size()}
{
    way().add({.what = letter::kind::subscribe, .subject = key_ + '*'});
    way().flush();
}

// Calls going out

void calling::on_frame(const frame_out& sent)
{
    const bool is_call = sent.type == wire::message_type::request;
    if (!is_call && sent.method == wire::cancel) {
        rpc::detail::reader params{sent.value};
        const std::uint64_t id = params.step().children == 1 ? params.step().number : 0;
        if (published_calls::call* const found = calls_.find(id)) {
            stop(*found);
            input_error(id, errc::cancelled);
            published_calls::remove(*found);
        }
    } else if (!is_call && sent.method == wire::trace) {
        announced_.read_trace(rpc::detail::reader{sent.value});
    } else if (const act::error refusal = refusal_for(sent.method)) [[unlikely]] {
        is_call ? input_error(sent.id, refusal) : report_refusal(refusal);
    } else if (is_call) [[likely]] {
        start(sent);
    } else {
        way().add({.what = letter::kind::notification,
                   .subject = subject_for(sent.method),
                   .data = sent.value});
        has_notified_ = true;
    }
}

// Nothing waits for a notification, so a program could otherwise end before it has left.
bool calling::on_written()
{
    if (std::exchange(has_notified_, false)) {
        way().mark();
    }
    return false;
}

act::error calling::refusal_for(std::string_view method)
{
    if (method != checked_method_) [[unlikely]] {
        if (method.starts_with(wire::reserved_prefix)) {
            return rpc::detail::unknown_method_error(method);
        }
        if (const act::error fault = check_subject(subject_for(method))) {
            return fault;
        }
        checked_method_ = method;
    }
    return way().backlog() < max_queued() ? act::error{} : errc::overloaded;
}

void calling::start(const frame_out& request)
{
    const auto id = static_cast<std::uint32_t>(request.id);
    std::string headers;
    if (const auto cause = announced_.take(id).cause; cause.trace != 0) [[unlikely]] {
        header_list::add(headers, header::trace, cause.trace);
        header_list::add(headers, header::span, cause.span);
    }
    const std::uint64_t secret = draw_secret();
    const std::uint64_t serial = way().add({.subject = subject_for(request.method),
                                            .reply = key_for(id, secret),
                                            .headers = header_list{headers},
                                            .data = request.value,
                                            .time = request.deadline});
    calls_.add({id, secret, serial});
}

// Any replica may have the call, so all are told. The others learn a key that is already spent.
void calling::stop(const published_calls::call& unwanted)
{
    if (!way().withdraw(unwanted.serial) && way().backlog() < max_queued()) {
        way().add(
            {.subject = subject_for(wire::cancel), .data = key_for(unwanted.id, unwanted.secret)});
    }
}

void calling::wind_up()
{
    for (const auto& unwanted : calls_.take_before(std::numeric_limits<std::uint64_t>::max())) {
        stop(unwanted);
    }
}

void calling::report_refusal(act::error error, std::uint64_t notifications)
{
    // The hook may close the client, which is in the middle of a write.
    asio::post(loop().get_executor(), [weak = on_refusal_, error, notifications] {
        for (std::uint64_t told = 0; told < notifications; ++told) {
            if (const auto hook = weak.lock()) {
                (*hook)(error);
            }
        }
    });
}

std::string_view calling::key_for(std::uint32_t id, std::uint64_t secret)
{
    key_.resize(inbox_size_);
    reply_subject::append_key(key_, {id, secret});
    return key_;
}

std::uint64_t calling::draw_secret()
{
    if (secrets_left_ == 0) {
        fill_with_random(secrets_.data(), sizeof secrets_);
        secrets_left_ = secrets_.size();
    }
    return secrets_[--secrets_left_];
}

// Replies coming in

void calling::on_news()
{
    way().collect(arrived_);
    for (std::size_t index = 0; index < arrived_.size(); ++index) {
        const letter next = arrived_[index];
        if (next.what == letter::kind::lost) [[unlikely]] {
            take_loss(next);
        } else if (next.what == letter::kind::unconfirmed) [[unlikely]] {
            report_refusal(explain(errc::disconnected, next.data), next.number);
        } else if (next.what == letter::kind::refused && next.reply.empty()) [[unlikely]] {
            report_refusal(explain(errc::too_large, next.data));
        } else {
            take_reply(next);
        }
    }
    arrived_.clear();
}

void calling::take_reply(const letter& reply)
{
    const auto named =
        reply_subject{reply.what == letter::kind::refused ? reply.reply : reply.subject}.named();
    published_calls::call* const found = named ? calls_.find(named->id) : nullptr;
    if (!named || found == nullptr || found->secret != named->secret) [[unlikely]] {
        ++strays_;
        return;
    }
    published_calls::remove(*found);
    if (const act::error error = error_in(reply)) [[unlikely]] {
        input_error(named->id, error);
    } else {
        wire::begin_result(input(), named->id);
        input().append(reply.data.empty() ? "\xc0" : reply.data);
    }
}

act::error calling::error_in(const letter& reply)
{
    if (reply.what == letter::kind::refused) [[unlikely]] {
        return explain(errc::too_large, reply.data);
    }
    if (reply.what == letter::kind::failed) [[unlikely]] {
        return reply.cause == errc::no_responders
                   ? explain(reply.cause, fmt::format("no responders on {}", remote()))
                   : act::error{reply.cause};
    }
    if (!reply.headers.empty()) [[unlikely]] {
        if (const act::error error = service_error::in(reply)) {
            return error;
        }
    }
    return reply.data.empty() ? act::error{} : check_payload(reply.data);
}

// A call that was published may be running, but its reply may have come while nobody listened.
void calling::take_loss(const letter& loss)
{
    const act::error error = explain(errc::disconnected, loss.data);
    for (const auto& lost : calls_.take_before(loss.number)) {
        stop(lost);
        input_error(lost.id, error);
    }
    way().flush();
}

// The session counts a reply to the id that it never issues. Until it reads, they take no room.
void calling::on_read()
{
    for (std::size_t most = 4096; strays_ != 0 && most != 0; --strays_, --most) {
        wire::begin_result(input(), 0);
        input().append("\xc0");
    }
}

} // namespace act::nats::detail
