#include "barrier_queue.hpp"

#include <act/channel/multiplexer.hpp>

#include <limits>

namespace act {
namespace {

using use = detail::call_table::use;

constexpr std::size_t largest_datagram = 65'507;

channel_options within_hard_limits(channel_options options, multiplexer::framing frames)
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
      options_{within_hard_limits(std::move(options), frames)},
      varies_port_{ids.varies_port},
      calls_{loop, ids, options_.max_calls},
      output_{options_, frames == framing::datagrams},
      flush_{loop, [this] { flush(); }},
      shutdown_{loop, [this] { close(errc::shut_down); }}
{
    shutdown_.at_shutdown();
}

multiplexer::~multiplexer() = default;

// Frames going out

act::error multiplexer::refusal() const noexcept
{
    return closed_ ? errc::disconnected : errc::overloaded;
}

void multiplexer::check_connection()
{
    if (is_active_) {
        return;
    }
    if (driver_ != nullptr) {
        driver_->check_peer_closed();
    }
    request_flush(); // If no frame follows, the flush makes the connection idle again.
}

void multiplexer::activate()
{
    check_connection();
    is_active_ = true;
    if (!closed_ && !std::exchange(greeted_, true)) {
        const std::size_t held = output_.bytes_held();
        may_log_in_ = true;
        on_start();
        may_log_in_ = false;
        greeting_size_ = output_.bytes_held() - held;
        if (held != 0) {
            output_.move_to_front(greeting_size_);
        }
    }
}

bool multiplexer::is_holding() const noexcept
{
    return holding_ && output_.unsent_replies() == 0;
}

bool multiplexer::has_output() const noexcept
{
    return (barriers_ ? !barriers_->front().is_sent && !closed_ : output_.size() != 0) &&
           !is_holding();
}

void multiplexer::take_output(byte_buffer& empty)
{
    holding_ = false;
    if (!barriers_) [[likely]] {
        output_.take(empty);
    } else {
        take_up_to_barrier(empty);
    }
    if (greeting_size_ != 0 && !empty.empty() && !is_logging_in()) [[unlikely]] {
        const std::size_t size = std::exchange(greeting_size_, 0);
        if (!carries_datagrams()) {
            on_greeting(empty, size);
        }
    }
    output_.begin_write(empty.size());
}

void multiplexer::output_written()
{
    output_.end_write();
    on_written();
}

// Calls

detail::call_table::entry* multiplexer::admit(any_ticket& caller)
{
    if (caller.stopped()) [[unlikely]] {
        return nullptr;
    }
    prepare();
    if (!open_) [[unlikely]] {
        if (const act::error down = check_peer_is_up()) {
            std::move(caller).fail(down);
            return nullptr;
        }
    }
    if (calls_.is_full()) [[unlikely]] {
        calls_.reclaim_ids();
        request_flush();
    }
    if (!has_room() || !calls_.has_room()) [[unlikely]] {
        std::move(caller).fail(refusal());
        return nullptr;
    }
    caller.default_timeout(options_.call_timeout);
    if (detail::call_table::entry* const added = calls_.add_next(use::awaited)) [[likely]] {
        return added;
    }
    const bool sends_token = calls_.carries_tokens() && loop_.has_index_token(caller.token());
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
    calls_.begin_wait();
    added.position = output_.position_of(offset);
    added.size = static_cast<std::uint32_t>(output_.bytes_held() - offset);
    added.caller = std::move(caller);
    added.caller.on_cancel([this, serial = added.serial] { abandon(serial); });
}

void multiplexer::abandon(std::uint64_t serial)
{
    detail::call_table::entry& given_up = calls_.at(serial);
    given_up.caller = {};
    calls_.end_wait();
    request_flush();
    if (!is_barrier(serial) && output_.withdraw(given_up.position, given_up.size)) {
        calls_.remove(given_up);
        return;
    }
    given_up.state = use::abandoned;
    const std::uint64_t id = given_up.id;
    if (carries_datagrams() && !is_barrier(serial)) {
        calls_.quarantine(serial);
    }
    on_abandoned(id);
}

// Frames coming in

void multiplexer::stop_at(frame found, std::size_t available, act::error& fault)
{
    if (carries_datagrams()) { // Anyone can send one, so a bad one must not end the others.
        count_stray();
    } else if (found.what == frame::kind::invalid) {
        fault = explain(found.fault, found.cause);
    } else if (std::max(found.size, available) > options_.max_message) {
        fault = detail::message_over_limit(options_.max_message);
    } else {
        missing_ = found.size - std::min(found.size, available);
    }
}

void multiplexer::take_reply(frame::kind what, std::uint64_t id, std::string_view bytes)
{
    if (barriers_ || varies_port_) [[unlikely]] {
        take_checked_reply(what, id, bytes);
    } else {
        pass_to_caller(what == frame::kind::reply_to_oldest ? calls_.oldest() : calls_.find(id),
                       what != frame::kind::item, bytes);
    }
}

[[gnu::always_inline]] inline void multiplexer::pass_to_caller(detail::call_table::entry* answered,
                                                               bool is_last, std::string_view bytes)
{
    // A request that is still queued cannot have been answered.
    if (answered == nullptr ||
        (answered->state == use::awaited && answered->position >= output_.position_of(0))) {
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
        calls_.end_wait();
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

// With a barrier or varied ports, a reply counts only if its request was sent, and from that port.
void multiplexer::take_checked_reply(frame::kind what, std::uint64_t id, std::string_view bytes)
{
    // A login step is written before calls that are older.
    detail::call_table::entry* const answered =
        what != frame::kind::reply_to_oldest ? calls_.find(id)
        : is_logging_in()                    ? &calls_.at(barriers_->front().serial)
                                             : calls_.oldest();
    const bool is_at_barrier = answered != nullptr && is_barrier(answered->serial);
    if (answered == nullptr || !answered->in_use() ||
        (driver_ != nullptr && !driver_->could_answer(answered->id)) ||
        (is_at_barrier &&
         (barriers_->front().serial != answered->serial || !barriers_->front().is_sent))) {
        count_stray();
        return;
    }
    const std::uint64_t serial = answered->serial;
    const bool is_own = answered->state == use::asked;
    may_log_in_ = is_at_barrier;
    pass_to_caller(answered, what != frame::kind::item, bytes);
    if (is_at_barrier && what != frame::kind::item && open_) {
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
    loop_.count_stale();
}

multiplexer::read_interest multiplexer::wants_input() const noexcept
{
    if (awaited() != 0 || listens() || options_.stay_connected || is_logging_in()) {
        return read_interest::wanted;
    }
    return calls_.size() != 0 ? read_interest::late_replies : read_interest::none;
}

multiplexer::read_interest multiplexer::wants_reply(std::uint64_t id) noexcept
{
    const detail::call_table::entry* const found = calls_.find(id);
    if (found == nullptr) {
        return read_interest::none;
    }
    return found->state == use::abandoned ? read_interest::late_replies : read_interest::wanted;
}

// Logins and confirmed calls

detail::barrier_queue& multiplexer::barriers()
{
    if (!barriers_) {
        barriers_ = std::make_unique<detail::barrier_queue>(loop_, [this] {
            if (const auto keep = shared_from_this(); driver_ != nullptr) {
                driver_->drop(barriers_->timeout_reason());
            }
        });
    }
    return *barriers_;
}

bool multiplexer::is_barrier(std::uint64_t serial) const noexcept
{
    return barriers_ && barriers_->contains(serial);
}

bool multiplexer::is_logging_in() const noexcept
{
    return barriers_ && barriers_->front().is_login;
}

void multiplexer::confirm(outgoing_call call)
{
    const detail::call_table::entry* const encoded = calls_.find(call.id);
    if (encoded == nullptr || encoded->caller || encoded->state != use::awaited) {
        detail::fatal("confirm(call) is for the call that is being encoded: call it in encode()");
    }
    if (!is_barrier(encoded->serial)) {
        barriers().add({encoded->serial});
    }
}

void multiplexer::add_login_step(std::uint64_t serial, std::size_t offset, const act::error& error)
{
    if (closed_) {
        return;
    }
    if (!may_log_in_) { // Replies that go by order would be taken for the login's.
        detail::fatal("log_in() belongs in on_start(), or in on_answer() for the step before");
    }
    // A step that could not be encoded is added too, so that nothing is sent without it.
    std::string request{output_.bytes().view().substr(offset)};
    output_.bytes().resize(offset);
    barriers().add(
        {.serial = serial, .is_login = true, .request = std::move(request), .failure = error});
}

void multiplexer::take_up_to_barrier(byte_buffer& empty)
{
    detail::barrier& next = barriers_->front();
    if (closed_ || std::exchange(next.is_sent, true)) {
        return;
    }
    if (next.is_login) {
        empty.append(next.request);
    } else {
        const detail::call_table::entry& call = calls_.at(next.serial);
        output_.take_until(call.position + call.size, empty);
    }
    // A call on a stream has no deadline here, as it may have to wait for slow ones before it.
    if (next.is_login || carries_datagrams()) {
        barriers_->start_deadline(options_.connect_timeout);
    }
}

void multiplexer::remove_barrier(std::uint64_t serial) noexcept
{
    if (is_barrier(serial)) {
        barriers_->remove(serial);
        if (barriers_->empty()) {
            barriers_.reset();
        }
        request_flush();
    }
}

// Memory and back-pressure

void multiplexer::set_budget(std::shared_ptr<detail::memory_budget> shared) noexcept
{
    buffers_.emplace(std::move(shared));
}

void multiplexer::count_buffers(std::size_t of_driver) noexcept
{
    constexpr std::size_t connection_itself = 4 << 10;
    driver_buffers_ = of_driver;
    buffers_->resize(connection_itself + of_driver + capacity());
    if (budget()) {
        const std::size_t share =
            std::max(budget()->share(), detail::memory_budget::always_allowed);
        unread_allowance_ = std::min(options_.max_unread_replies, share);
        unread_allowance_if_awaiting_ = std::min(options_.max_queued, share);
    }
}

void multiplexer::take_back_if_overrun(std::size_t size, act::error& error) noexcept
{
    if (size > detail::memory_budget::always_allowed && is_overrun()) {
        output_.take_back_reply(size);
        trim();
        error = errc::overloaded;
    }
}

void multiplexer::release_buffers() noexcept
{
    trim();
    buffers_->resize(0);
}

void multiplexer::pause_input(bool is_paused) noexcept
{
    is_input_paused_ = is_paused;
    if (!closed_) {
        request_flush();
    }
}

// The connection

void multiplexer::drop_soon(const act::error& reason) noexcept
{
    if (open_) {
        drop_reason_ = reason;
        request_flush();
    }
}

void multiplexer::flush()
{
    const auto keep = shared_from_this();
    on_flush();
    if (calls_.needs_reset() && open_ && !carries_datagrams() && driver_ != nullptr) {
        driver_->drop(explain(errc::overloaded, "the peer has left most ids unanswered"));
    }
    if (const act::error reason = std::exchange(drop_reason_, {});
        reason && open_ && driver_ != nullptr) [[unlikely]] {
        driver_->drop(reason);
    }
    if (driver_ != nullptr) {
        driver_->flush();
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
    if (!open_ && !closed_ && options_.wait_for_connection && awaited() != 0) {
        close_reason_ = reason;
        return; // Nothing was written, so the whole queue is good for the next attempt.
    }
    if (is_holding() && !closed_) {
        calls_.remove_unawaited();
    } else {
        const bool was_made = open_ && !is_logging_in();
        fail_calls(was_made ? loss_error_
                            : act::error{explain(errc::disconnected, reason.message())});
        if (unsent != nullptr && !barriers_) {
            output_.take(*unsent);
        }
        output_.clear();
    }
    barriers_.reset();
    loss_error_ = errc::disconnected;
    output_.reset_counts();
    greeting_size_ = 0;
    is_active_ = greeted_ = holding_ = false;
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
    fail_calls();
    // A connection that has already ended was reported then.
    if (open_ || !close_reason_) {
        report_end(reason);
    }
    if (driver_ != nullptr) {
        driver_->close();
    }
}

void multiplexer::fail_calls(const act::error& error)
{
    for (detail::call_table::entry& ended : calls_.take_all()) {
        static_cast<void>(output_.withdraw(ended.position, ended.size));
        std::move(ended.caller).fail(error);
    }
}

void multiplexer::report_end(act::error reason)
{
    open_ = false;
    close_reason_ = reason;
    on_close(reason);
}

} // namespace act
