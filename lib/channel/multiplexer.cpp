#include <act/channel/multiplexer.hpp>

#include <fmt/format.h>

#include <limits>

namespace act {
namespace {

using use = detail::call_table::use;

/// How long an abandoned datagram's id is kept from other calls.
constexpr std::chrono::seconds datagram_quarantine{30};
constexpr std::size_t largest_datagram = 65'507;
/// Room for a codec's own requests beside `max_calls` calls.
constexpr std::size_t spare_ids = 2;

act::error over_limit(std::size_t limit)
{
    return explain(errc::too_large, fmt::format("message over the limit of {} bytes", limit));
}

channel_options fitted(channel_options options, multiplexer::framing frames)
{
    const std::size_t largest = frames == multiplexer::framing::datagrams
                                    ? largest_datagram
                                    : std::numeric_limits<std::int32_t>::max();
    options.max_message = std::min(options.max_message, largest);
    options.max_calls = std::min<std::size_t>(options.max_calls, std::size_t{1} << 30);
    return options;
}

} // namespace

multiplexer::multiplexer(const issuer& loop, channel_options options, id_policy ids, framing frames)
    : loop_{loop},
      options_{fitted(std::move(options), frames)},
      framing_{frames},
      varies_port_{ids.varies_port},
      // Abandoned calls keep their ids, and get as much room again as the awaited ones.
      calls_{*loop.state(), ids, (2 * options_.max_calls) + spare_ids},
      attention_{loop, [this] { attend(); }},
      shutdown_{loop, [this] { close(errc::shut_down); }}
{
    shutdown_.at_shutdown();
}

// Frames going out

act::error multiplexer::refusal() const noexcept
{
    return closed_ ? errc::disconnected : errc::overloaded;
}

void multiplexer::check_connection()
{
    if (prepared_) {
        return;
    }
    if (carrier_ != nullptr) {
        carrier_->wake();
    }
    request_attention(); // The carrier must rest again if no frame follows.
}

void multiplexer::wake_and_greet()
{
    check_connection();
    prepared_ = true;
    if (!closed_ && !std::exchange(greeted_, true)) {
        const std::size_t held = outbox_.bytes_held();
        may_log_in_ = true;
        on_start();
        may_log_in_ = false;
        greeting_size_ = outbox_.bytes_held() - held;
        if (held != 0) {
            outbox_.move_to_front(greeting_size_);
        }
    }
}

void multiplexer::begin_datagram()
{
    byte_buffer& bytes = outbox_.bytes();
    static_cast<void>(bytes.room(sizeof(detail::datagram_prefix)));
    bytes.resize(bytes.size() + sizeof(detail::datagram_prefix));
}

act::error multiplexer::end_unusual_frame(std::size_t offset, std::uint64_t id)
{
    byte_buffer& bytes = outbox_.bytes();
    const std::size_t prefix = carries_datagrams() ? sizeof(detail::datagram_prefix) : 0;
    const std::size_t size = bytes.size() - offset - prefix;
    if (size > options_.max_message) [[unlikely]] {
        bytes.resize(offset);
        return over_limit(options_.max_message);
    }
    if (prefix != 0) {
        const detail::datagram_prefix written{size, id};
        std::memcpy(bytes.data() + offset, &written, prefix);
    }
    request_attention();
    return loop_.state()->success();
}

void multiplexer::take_output(byte_buffer& empty)
{
    holding_ = false;
    if (barriers_.empty()) [[likely]] {
        outbox_.take(empty);
    } else {
        take_barrier(empty);
    }
    if (greeting_size_ != 0 && !empty.empty() && !is_logging_in()) [[unlikely]] {
        const std::size_t size = std::exchange(greeting_size_, 0);
        if (!carries_datagrams()) {
            on_greeting(empty, size);
        }
    }
    being_written_ = empty.size();
    replies_being_written_ = unread_replies_;
}

void multiplexer::output_written()
{
    being_written_ = 0;
    unread_replies_ -= std::exchange(replies_being_written_, 0);
    on_written();
}

// Calls

detail::call_table::entry* multiplexer::admit(any_ticket& caller)
{
    if (caller.stopped()) [[unlikely]] {
        return nullptr;
    }
    prepare();
    if (calls_.is_full()) [[unlikely]] {
        forget_old_calls();
        ran_out_of_ids_ = calls_.is_full();
        request_attention();
    }
    if (!has_room() || calls_.is_full() || awaited_ >= options_.max_calls) [[unlikely]] {
        std::move(caller).fail(refusal());
        return nullptr;
    }
    caller.default_timeout(options_.call_timeout);
    const bool sends_token =
        calls_.carries_tokens() && loop_.state()->slots().find(caller.token()) != nullptr;
    return &calls_.add(use::awaited, sends_token ? caller.token().bits() : 0);
}

void multiplexer::await(detail::call_table::entry& added, any_ticket&& caller, std::size_t offset,
                        const act::error& error)
{
    if (error) [[unlikely]] {
        remove_barrier(added.serial);
        calls_.remove(added);
        std::move(caller).fail(error);
        return;
    }
    ++awaited_;
    added.position = outbox_.position_of(offset);
    added.size = static_cast<std::uint32_t>(outbox_.bytes().size() - offset);
    added.caller = std::move(caller);
    added.caller.on_cancel([this, serial = added.serial] { abandon(serial); });
}

void multiplexer::abandon(std::uint64_t serial)
{
    detail::call_table::entry& given_up = calls_.at(serial);
    given_up.caller = {};
    --awaited_;
    request_attention();
    if (!is_barrier(serial) && outbox_.withdraw(given_up.position, given_up.size)) {
        calls_.remove(given_up);
        return;
    }
    given_up.state = use::abandoned;
    const std::uint64_t id = given_up.id;
    if (carries_datagrams() && !is_barrier(serial)) {
        forget_old_calls();
        abandoned_.push_back({serial, loop_.now() + datagram_quarantine});
    }
    on_abandoned(id);
}

void multiplexer::forget_old_calls()
{
    for (; !abandoned_.empty() && abandoned_.front().forget_at <= loop_.now();
         abandoned_.pop_front()) {
        detail::call_table::entry& old = calls_.at(abandoned_.front().serial);
        if (old.state == use::abandoned && old.serial == abandoned_.front().serial) {
            calls_.remove(old);
        }
    }
}

// Frames coming in

std::size_t multiplexer::take_frame(const frame& found, std::string_view input, act::error& fault)
{
    const bool whole = found.what > frame::kind::invalid && found.size != 0 &&
                       found.size <= std::min(input.size(), options_.max_message);
    if (!whole) [[unlikely]] {
        if (carries_datagrams()) { // Anyone can send one, so a bad one must not end the others.
            count_stray();
        } else if (found.what == frame::kind::invalid) {
            fault = explain(found.fault, found.cause);
        } else if (std::max(found.size, input.size()) > options_.max_message) {
            fault = over_limit(options_.max_message);
        } else {
            missing_ = found.size - std::min(found.size, input.size());
        }
        return 0;
    }
    const std::string_view bytes = input.substr(0, found.size);
    if (found.what == frame::kind::message) {
        on_message(bytes);
    } else if (!barriers_.empty() || varies_port_) [[unlikely]] {
        take_unusual_reply(found, bytes);
    } else {
        const bool by_order = found.what == frame::kind::reply_to_oldest;
        take_reply(by_order ? calls_.oldest() : calls_.find(found.id), found, bytes);
    }
    return found.size;
}

inline void multiplexer::take_reply(detail::call_table::entry* answered, const frame& found,
                                    std::string_view bytes)
{
    const bool is_last = found.what != frame::kind::item;
    // A request that is still queued cannot have been answered.
    if (answered == nullptr ||
        (answered->state == use::awaited && answered->position >= outbox_.position_of(0))) {
        count_stray();
        return;
    }
    calls_.prefetch_after(*answered);
    const use state = answered->state;
    any_ticket caller = std::move(answered->caller);
    const detail::reply_reader read = answered->read;
    const void* const context = answered->context;
    const std::uint64_t serial = answered->serial;
    if (is_last) {
        calls_.remove(*answered);
    }
    if (state != use::awaited) [[unlikely]] {
        state == use::asked ? on_answer(bytes) : count_stray();
        return;
    }
    if (is_last) [[likely]] {
        --awaited_;
        read(*this, bytes, caller, context);
        return;
    }
    read(*this, bytes, caller, context);
    if (!open_) {
        std::move(caller).fail(errc::disconnected);
    } else if (caller) {
        calls_.at(serial).caller = std::move(caller);
    } else {
        abandon(serial); // The item ended the call, so the rest is not wanted.
    }
}

void multiplexer::take_unusual_reply(const frame& found, std::string_view bytes)
{
    // A login step is written before calls that are older.
    detail::call_table::entry* const answered =
        found.what != frame::kind::reply_to_oldest ? calls_.find(found.id)
        : is_logging_in()                          ? &calls_.at(barriers_.front().serial)
                                                   : calls_.oldest();
    const bool is_at_barrier = answered != nullptr && is_barrier(answered->serial);
    if (answered == nullptr || !answered->in_use() ||
        (carrier_ != nullptr && !carrier_->could_answer(answered->id)) ||
        (is_at_barrier &&
         (barriers_.front().serial != answered->serial || !barriers_.front().is_sent))) {
        count_stray();
        return;
    }
    const std::uint64_t serial = answered->serial;
    const bool is_own = answered->state == use::asked;
    may_log_in_ = is_at_barrier;
    take_reply(answered, found, bytes);
    if (is_at_barrier && found.what != frame::kind::item && open_) {
        if (!is_own) {
            on_answer(bytes);
        }
        remove_barrier(serial);
    }
    may_log_in_ = false;
}

void multiplexer::count_stray() noexcept
{
    ++strays_;
    loop_.state()->count_stale();
}

multiplexer::interest multiplexer::wants_input() const noexcept
{
    if (awaited_ != 0 || listens() || options_.stay_connected || is_logging_in()) {
        return interest::keen;
    }
    return calls_.size() != 0 ? interest::passing : interest::none;
}

multiplexer::interest multiplexer::wants_reply(std::uint64_t id) noexcept
{
    const detail::call_table::entry* const found = calls_.find(id);
    if (found == nullptr) {
        return interest::none;
    }
    return found->state == use::abandoned ? interest::passing : interest::keen;
}

// The connection

void multiplexer::attend()
{
    const auto keep = shared_from_this();
    // Only a new connection gives back the ids of calls that the peer will never answer. That
    // ends the calls in flight, so it waits until they are outnumbered and an id is needed.
    const bool is_worth_it =
        (std::exchange(ran_out_of_ids_, false) || awaited_ == 0) && 2 * awaited_ < calls_.size();
    if (open_ && calls_.is_full() && is_worth_it && !carries_datagrams() && carrier_ != nullptr) {
        carrier_->drop(explain(errc::overloaded, "the peer has left most ids unanswered"));
    }
    if (carrier_ != nullptr) {
        carrier_->attend();
    }
}

void multiplexer::opened()
{
    if (!closed_) {
        prepare();
        open_ = true;
        on_open();
    }
}

void multiplexer::lost(act::error reason, byte_buffer* unsent)
{
    const bool was_closed = std::exchange(closed_, closed_ || !options_.reconnect);
    if (is_holding() && !closed_) {
        calls_.remove_unawaited();
    } else {
        withdraw_calls();
        if (unsent != nullptr && barriers_.empty()) {
            outbox_.take(*unsent);
        }
        outbox_.clear();
    }
    barriers_.clear();
    if (barrier_deadline_) {
        barrier_deadline_->cancel();
    }
    being_written_ = unread_replies_ = replies_being_written_ = greeting_size_ = 0;
    prepared_ = greeted_ = holding_ = false;
    if (!was_closed) {
        report_end(reason);
    }
}

void multiplexer::close(act::error reason)
{
    if (std::exchange(closed_, true)) {
        return;
    }
    const auto keep = shared_from_this();
    shutdown_.cancel();
    withdraw_calls();
    // A connection that has already ended was reported then.
    if (open_ || !close_reason_) {
        report_end(reason);
    }
    if (carrier_ != nullptr) {
        carrier_->close();
    }
}

void multiplexer::withdraw_calls()
{
    awaited_ = 0;
    abandoned_.clear();
    for (detail::call_table::entry& ended : calls_.clear()) {
        static_cast<void>(outbox_.withdraw(ended.position, ended.size));
        std::move(ended.caller).fail(errc::disconnected);
    }
}

void multiplexer::report_end(act::error reason)
{
    open_ = false;
    close_reason_ = reason;
    on_close(reason);
}

} // namespace act
