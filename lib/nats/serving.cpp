#include "nats/serving.hpp"

#include "nats/service_error.hpp"
#include "nats/subject.hpp"

#include <act/rpc/detail/announcements.hpp>
#include <act/rpc/detail/encoding/reader.hpp>

#include <algorithm>

namespace act::nats::detail {

namespace wire = rpc::detail::wire;

serving::serving(const initiator& loop, const broker& through, const std::string& subject,
                 const rpc::options& bounds, const service_options& chosen)
    : translator{loop, through, subject, bounds},
      options_{chosen},
      call_timeout_{bounds.channel.call_timeout}
{
    valid_subject(options_.queue);
    const std::string cancels{subject_for(wire::cancel)};
    way().expedite(cancels);
    way().add({.what = letter::kind::subscribe, .subject = cancels});
}

// Subscriptions

// Each method has its own, so services that share a subject get only what they can answer. The
// server gives a queue group one copy, however many of its subscriptions match.
void serving::on_bound(std::optional<std::string_view> name)
{
    if (is_leaving_) {
        return;
    }
    const std::string wanted{subject_for(name.value_or(">"))};
    way().add({.what = letter::kind::subscribe,
               .subject = name ? valid_subject(wanted) : wanted,
               .reply = options_.queue});
    way().flush();
}

void serving::on_drain()
{
    if (!std::exchange(is_leaving_, true)) {
        way().add({.what = letter::kind::leave_queues});
        way().mark();
    }
}

void serving::wait_ready(ticket<void> ready)
{
    if (is_leaving_) {
        std::move(ready).fail(errc::shut_down);
        return;
    }
    std::erase_if(waiters_, [](const ticket<void>& earlier) { return earlier.stopped(); });
    waiters_.push_back(std::move(ready));
    way().mark();
}

void serving::on_news()
{
    if (way().is_settled()) {
        for (ticket<void>& ready : std::exchange(waiters_, {})) {
            std::move(ready).fail(way().mark_error(), {});
        }
    }
}

// Requests coming in

// The session runs all that it reads. So that slow methods do not work through requests that have
// expired meanwhile, a helping is as much as it lately got through in about a millisecond.
void serving::on_read()
{
    calls_.index();
    take_cancels();
    moment now;
    if (std::exchange(helping_was_full_, false)) {
        const bool kept_up = now.steady - last_helping_ < std::chrono::milliseconds{1};
        const bool was_slow = now.steady - last_helping_ > std::chrono::milliseconds{10};
        helping_ =
            was_slow ? 1 : std::clamp<std::size_t>(kept_up ? 2 * helping_ : helping_ / 2, 1, 256);
    }
    last_helping_ = now.steady;
    // Letters that the session never sees take time too.
    constexpr std::size_t most_letters = 512;
    constexpr std::size_t most_bytes = 256 << 10;
    std::size_t given = 0;
    for (std::size_t letters = 0, bytes = 0; given < helping_ && refill(); ++letters) {
        if (letters == most_letters || bytes >= most_bytes) {
            way().remind();
            break;
        }
        const letter next = arrived_[next_++];
        bytes += next.data.size();
        if (take(next, now)) [[likely]] {
            ++given;
        } else {
            now = {};
        }
    }
    helping_was_full_ = given == helping_;
}

bool serving::refill()
{
    if (next_ == arrived_.size()) {
        next_ = 0;
        cancelled_.on_batch_used_up();
        way().collect(arrived_);
        take_cancels();
    }
    return !arrived_.empty();
}

void serving::take_cancels()
{
    way().collect_expedited(cancels_);
    for (std::size_t index = 0; index < cancels_.size(); ++index) {
        const std::string_view key = cancels_[index].data;
        const auto id = calls_.find(key);
        id ? cancel_call(*id) : cancelled_.add(key);
    }
}

bool serving::take(const letter& next, const moment& now)
{
    if (next.what == letter::kind::refused) [[unlikely]] {
        // The cause is short, but so may a broker's limit be.
        if (next.number == 0) {
            answer_with(next.subject, explain(errc::too_large, next.data), 1);
        }
        return false;
    }
    if (next.what == letter::kind::failed) [[unlikely]] {
        answer_with(next.reply, next.cause);
        return false;
    }
    // With a longer reply subject, the answer's first line would close the connection.
    if (next.subject.size() <= subject().size() || next.reply.size() > 3 * max_subject)
        [[unlikely]] {
        return false;
    }
    const reply_subject caller{next.reply};
    if (cancelled_.contains(caller.key())) [[unlikely]] {
        return false;
    }
    const timeout left = time_left(next, caller, now);
    const std::string_view method = next.subject.substr(subject().size() + 1);
    const std::string_view params = next.data.empty() ? "\x90" : next.data;
    if (const act::error refusal = left.duration() == clock::duration{}
                                       ? explain(errc::timed_out, "timed out before it began")
                                       : refusal_for(method, params)) [[unlikely]] {
        answer_with(next.reply, with_clock_named(refusal, next.reply, next.time));
        return false;
    }

    if (next.reply.empty()) {
        wire::begin_notification(input(), method);
    } else {
        const std::uint64_t id = calls_.add(next.reply, caller.key().size(), next.time);
        if (!next.headers.empty()) [[unlikely]] {
            pass_on_trace(id, next.headers);
        }
        wire::begin_request(input(), id, method, left.is_finite());
    }
    input().append(params);
    if (left.is_finite()) {
        wire::write_time_left(input(), left);
    }
    return true;
}

void serving::pass_on_trace(std::uint64_t id, header_list headers)
{
    if (const auto trace = headers.number(header::trace)) {
        rpc::detail::write_trace(
            input(), id, {.trace = *trace, .span = headers.number(header::span).value_or(0)});
    }
}

// A plain requester sends neither a deadline nor a cancel, so nothing else would end its call.
timeout serving::time_left(const letter& request, const reply_subject& caller,
                           const moment& now) const
{
    if (caller.key().empty() && !request.reply.empty() && call_timeout_.is_finite()) [[unlikely]] {
        return call_timeout_.after(request.time) - std::max(now.steady, request.time);
    }
    return caller.time_left(request.time, now, options_.max_clock_skew);
}

// A request that was held up looks just like one from a slow clock, and must not run. So the
// difference cannot be learnt and left out. But only in the second case is the caller still there.
act::error serving::with_clock_named(act::error error, std::string_view reply,
                                     time_point arrived) const
{
    if (kind_of(error) != errc::timed_out) {
        return error;
    }
    const timeout journey = reply_subject{reply}.journey(arrived, {});
    if (journey.duration() <= options_.max_clock_skew.duration()) {
        return error;
    }
    return explain(errc::timed_out,
                   fmt::format("{}: the request was held up for {} ms, or the responder's clock "
                               "is that far ahead of the caller's, which is over max_clock_skew",
                               error.message(), journey.duration() / std::chrono::milliseconds{1}));
}

act::error serving::refusal_for(std::string_view method, std::string_view params)
{
    if (is_winding_up_) [[unlikely]] {
        return errc::shut_down;
    }
    if (method.starts_with(wire::reserved_prefix)) [[unlikely]] {
        return rpc::detail::unknown_method_error(method);
    }
    return check_payload(params, method.size());
}

void serving::cancel_call(std::uint64_t id)
{
    calls_.give_up(id);
    wire::write_notification(input(), wire::cancel, id);
}

// Replies going out

void serving::on_frame(const frame_out& sent)
{
    if (sent.type == wire::message_type::reply) [[likely]] {
        const std::string_view reply = calls_.reply_of(sent.id);
        if (sent.error) [[unlikely]] {
            answer_with(reply, with_clock_named(sent.error, reply, calls_.arrival_of(sent.id)));
        } else if (!reply.empty()) {
            way().add({.subject = reply, .data = sent.value});
            has_answered_ = true;
        }
        calls_.remove(sent.id);
    } else if (sent.type == wire::message_type::request) {
        input_error(sent.id, wire::no_way_back());
    } else if (sent.method == wire::item) {
        rpc::detail::reader item{sent.value};
        item.step();
        if (const std::uint64_t id = item.step().number; !calls_.reply_of(id).empty()) {
            answer_with(calls_.reply_of(id),
                        explain(errc::unsupported, "the method streams, which NATS cannot carry"));
            cancel_call(id);
        }
    }
}

bool serving::on_written()
{
    constexpr std::size_t far_behind = std::size_t{8} << 20;
    const bool must_wait = way().backlog() > far_behind;
    if (must_wait) {
        way().mark();
    }
    return must_wait;
}

// Errors that never pass through the session escape its back-pressure, so they have a bound here.
void serving::answer_with(std::string_view reply, act::error error, std::uint64_t tries)
{
    if (!reply.empty() && reply.size() <= 3 * max_subject && way().backlog() < max_queued()) {
        const service_error told{error};
        way().add({.subject = reply,
                   .headers = header_list{told.headers},
                   .data = told.body,
                   .number = tries});
        has_answered_ = true;
    }
}

// Ending

void serving::stop()
{
    if (!is_closed()) {
        on_drain();
        hang_up();
    }
}

// No connection ends under a caller's feet, so each must be told.
void serving::wind_up()
{
    on_drain();
    if (!std::exchange(is_winding_up_, true)) {
        for (std::uint64_t id = 0; id < calls_.end(); ++id) {
            answer_with(calls_.reply_of(id), errc::shut_down);
            calls_.give_up(id);
        }
        for (ticket<void>& ready : std::exchange(waiters_, {})) {
            std::move(ready).fail(errc::shut_down);
        }
    }
    has_left_ = !way().is_in_a_queue();
    for (const moment now; refill();) {
        take(arrived_[next_++], now);
    }
    if (std::exchange(has_answered_, false)) {
        way().mark();
    }
}

bool serving::has_wound_up() const noexcept
{
    return has_left_;
}

} // namespace act::nats::detail
