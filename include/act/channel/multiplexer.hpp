#pragma once

#include <act/channel/certificate.hpp>
#include <act/channel/codec.hpp>
#include <act/channel/detail/memory_budget.hpp>
#include <act/channel/detail/pending_calls.hpp>
#include <act/channel/detail/send_queue.hpp>
#include <act/channel/options.hpp>
#include <act/core/alarm.hpp>

#include <memory>
#include <optional>
#include <utility>

namespace act {

namespace detail {
class barrier_queue;
}

/// A channel without its socket: a state machine between a codec and an I/O driver.
///
/// It routes frames and follows the state of the connection. Its `send_queue` bounds the output,
/// its `pending_calls` match replies to calls, and its `barrier_queue` holds output back during a
/// login.
class multiplexer : public std::enable_shared_from_this<multiplexer> {
public:
    /// Moves the bytes: a connection, or the dialer while there is none.
    class io_driver {
    public:
        /// Starts writes, and starts or stops reads. It is called at the end of a turn.
        virtual void flush() = 0;
        /// Called before the first frame after `mark_idle()`, to notice that the peer has closed.
        virtual void check_peer_closed() {}
        /// Sends what is queued, then closes. No other connection follows.
        virtual void close() = 0;
        /// Ends the present connection at once.
        virtual void drop(act::error reason) = 0;
        /// Whether the datagram being received came to the port that the request `id` left from.
        [[nodiscard]] virtual bool could_answer(std::uint64_t /*id*/) const noexcept
        {
            return true;
        }
        [[nodiscard]] virtual std::optional<certificate> peer_certificate() { return {}; }

    protected:
        ~io_driver() = default;
    };

    enum class framing : std::uint8_t { stream, datagrams };

    enum class read_interest : std::uint8_t {
        none,
        /// Only replies that no caller waits for are due.
        late_replies,
        wanted,
    };

    struct read_timing {
        /// As early as is known.
        time_point arrived = time_point::max();
        /// Nothing was read for a while before.
        bool follows_pause = false;
        /// It filled the buffer.
        bool has_more = false;
    };

    multiplexer(const issuer& loop, channel_options options, id_policy ids, framing frames);
    multiplexer(const multiplexer&) = delete;
    multiplexer& operator=(const multiplexer&) = delete;
    virtual ~multiplexer();

    [[nodiscard]] const channel_options& options() const noexcept { return options_; }
    [[nodiscard]] bool carries_datagrams() const noexcept { return output_.carries_datagrams(); }
    [[nodiscard]] bool varies_port() const noexcept { return varies_port_; }
    [[nodiscard]] bool is_open() const noexcept { return open_; }
    [[nodiscard]] bool is_closed() const noexcept { return closed_; }
    /// Why the last connection ended or could not be made.
    [[nodiscard]] act::error close_reason() const noexcept { return close_reason_; }
    /// Replies that were late, repeated or never asked for.
    [[nodiscard]] std::uint64_t strays() const noexcept { return strays_; }
    [[nodiscard]] std::size_t awaited() const noexcept { return calls_.awaited(); }

    /// Of the present connection.
    [[nodiscard]] std::optional<certificate> peer_certificate() const
    {
        return open_ && driver_ != nullptr ? driver_->peer_certificate() : std::nullopt;
    }

    // For a codec

    /// The bytes that wait for the next write.
    [[nodiscard]] std::size_t queued() const noexcept { return output_.size(); }
    /// Takes those back. No call may be among them.
    void drop_output() noexcept { output_.clear(); }
    /// Whether `send` would take a frame.
    [[nodiscard]] bool has_room() const noexcept { return !closed_ && output_.has_room(); }

    /// Queues `encode(buffer, call)`, and keeps `caller` until `read` gets it with the reply and
    /// `context`. If `read` leaves the ticket in place after an item, more frames can follow.
    template <class Encode>
    void call(any_ticket&& caller, detail::reply_reader read, const void* context, Encode&& encode)
    {
        if (detail::call_table::entry* const added = admit(caller)) [[likely]] {
            added->read = read;
            added->context = context;
            const std::size_t offset = output_.bytes_held();
            const act::error error =
                append([&](byte_buffer& out) { encode(out, outgoing_call{added->id, caller}); },
                       added->id);
            await(*added, std::move(caller), offset, error);
        }
    }

    /// Queues `encode(buffer)`, a frame that expects no reply. On an error, nothing is queued.
    template <class Encode>
    [[nodiscard]] act::error send(Encode&& encode)
    {
        prepare();
        return has_room() ? append(encode) : refusal();
    }

    /// As `send`, for a few bytes that must go even when the queue is full.
    template <class Encode>
    void send_control(Encode&& encode)
    {
        prepare();
        if (!closed_) {
            static_cast<void>(append(encode));
        }
    }

    /// Sends a frame that the peer caused. A peer that does not read these stops being read.
    template <class Encode>
    [[nodiscard]] act::error send_reply(Encode&& encode, bool even_if_full = false)
    {
        const std::size_t before = output_.size();
        const std::size_t capacity_before = capacity();
        // With one return, the error is made in place. A copy would miss store forwarding.
        act::error error =
            has_room_for_reply() || (even_if_full && !closed_) ? append(encode) : refusal();
        output_.count_reply(output_.size() - before);
        // Many peers' replies can come in one turn, so growth cannot wait to be counted.
        if (capacity() != capacity_before || output_.unsent_replies() > unread_allowance_)
            [[unlikely]] {
            if (capacity() != capacity_before && !even_if_full) {
                take_back_if_overrun(output_.size() - before, error);
            }
            count_buffers(driver_buffers_);
        }
        return error;
    }

    /// Replies to calls that were let in are queued even beyond this peer's share of the budget,
    /// but not once the whole of it is used.
    [[nodiscard]] bool has_room_for_reply() const noexcept
    {
        constexpr std::size_t always_queued = 1 << 20;
        const std::size_t unsent = output_.unsent_replies();
        return has_room() && (unsent <= detail::memory_budget::always_allowed || !budget() ||
                              (unsent <= always_queued && !is_overrun()) ||
                              budget()->allows_growth_of(output_.size()));
    }

    /// Whether the budget is so far exceeded that only small replies are queued.
    [[nodiscard]] bool is_overrun() const noexcept { return budget() && budget()->is_overrun(); }

    /// Sends `encode(buffer, id)`, a request of the codec's own. Its reply goes to `on_answer`.
    template <class Encode>
    void ask(Encode&& encode)
    {
        prepare();
        act::error ignored;
        add_own_request(encode, ignored);
    }

    /// As `ask`, for one step of a login: in `on_start`, or in `on_answer` for the step before. The
    /// steps go one at a time, and nothing else is written until `on_answer` has returned from the
    /// last. If it throws, or a step takes `connect_timeout`, the connection closes.
    template <class Encode>
    void log_in(Encode&& encode)
    {
        prepare();
        const std::size_t offset = output_.bytes_held();
        act::error error;
        const std::uint64_t serial = add_own_request(encode, error);
        add_login_step(serial, offset, error);
    }

    /// Whether a step of the login is left. In `on_answer`, whether it is one that was answered.
    [[nodiscard]] bool is_logging_in() const noexcept;

    /// In `encode`, for a call that changes the meaning of those after it. It is sent even if its
    /// caller gives up. Its reply also goes to `on_answer`, and until that has returned, nothing
    /// after it is written.
    void confirm(outgoing_call call);

    /// How many requests can be without a reply, counting those that were abandoned.
    [[nodiscard]] std::size_t max_unanswered() const noexcept { return calls_.limit(); }

    /// Whether the peer has left too many replies unread. While this side awaits replies itself it
    /// reads for longer, or two peers that call each other could both stop.
    [[nodiscard]] bool is_congested() const noexcept
    {
        return output_.unsent_replies() > unread_allowance_ &&
               (awaited() == 0 || output_.unsent_replies() > unread_allowance_if_awaiting_);
    }

    /// Holds back the frames after the present one, and the reads that would follow them.
    void pause_input(bool is_paused) noexcept;
    [[nodiscard]] bool is_input_paused() const noexcept { return is_input_paused_; }
    [[nodiscard]] const read_timing& last_read() const noexcept { return last_read_; }

    /// For a codec that takes a long message in pieces: reads may now be larger than usual.
    void expect_bulk() noexcept { expects_bulk_ = true; }

    /// Has the connection's buffers count against `shared`. Call it before the first connection.
    void set_budget(std::shared_ptr<detail::memory_budget> shared) noexcept;
    [[nodiscard]] const std::shared_ptr<detail::memory_budget>& budget() const noexcept
    {
        return buffers_->budget();
    }

    /// Ends the present connection at the end of this turn.
    void drop_soon(const act::error& reason) noexcept;
    [[nodiscard]] bool is_dropping() const noexcept { return static_cast<bool>(drop_reason_); }
    /// What the calls end with that are unanswered when this connection is lost.
    void set_loss_error(const act::error& error) noexcept { loss_error_ = error; }

    /// Ends the calls in flight as `errc::disconnected`, sends what else is queued, and closes for
    /// good.
    void close(act::error reason = errc::disconnected);

    /// For a `read` that was given to `call`.
    [[nodiscard]] codec& untyped_codec() const noexcept { return *codec_base_; }

    /// The error for a call that need not wait to learn that the peer is down, if that is so.
    [[nodiscard]] act::error check_peer_is_up() const
    {
        return !open_ && check_call_ ? check_call_() : act::error{};
    }

    /// Drops an idle connection whose peer has closed, as the next frame would. Queues nothing.
    void check_connection();

    /// Schedules a flush, in which the I/O driver also reads `listens()` and `is_serving()` again.
    void request_flush() noexcept
    {
        if (!flush_.is_set()) {
            flush_.at_end_of_turn();
        }
    }

    // For an I/O driver

    void set_driver(io_driver* driver) noexcept { driver_ = driver; }
    [[nodiscard]] bool is_driven_by(const io_driver* driver) const noexcept
    {
        return driver_ == driver;
    }

    /// For a driver that cannot connect again: the first loss then closes for good.
    void forbid_reconnection() noexcept { options_.reconnect = false; }

    /// While no connection is open, each call first asks `check`, and ends with its error if any.
    void check_calls_with(detail::unique_function<act::error()> check) noexcept
    {
        check_call_ = std::move(check);
    }

    /// For a protocol whose frames mean the same on any connection. It enables `hold_output`.
    void allow_holding() noexcept { may_hold_ = true; }

    /// The peer has closed while nothing was in flight. What is queued from now on waits for the
    /// next connection, unless a reply to this peer joins it.
    void hold_output() noexcept { holding_ = may_hold_ && output_.unsent_replies() == 0; }

    void opened();

    /// Nothing is in flight, so the next frame is preceded by `check_peer_closed()`.
    void mark_idle() noexcept { is_active_ = false; }

    /// The connection has ended, or could not be made. Frames that are not calls go to `unsent`, if
    /// it is given.
    void lost(act::error reason, byte_buffer* unsent = nullptr);

    /// Ends every call with `error`, and takes back those that are queued. Other frames stay.
    void fail_calls(const act::error& error = errc::disconnected);

    void set_last_read(const read_timing& read) noexcept { last_read_ = read; }
    /// Counts the output, and the bytes that the driver holds, against the budget.
    void count_buffers(std::size_t of_driver) noexcept;
    void release_buffers() noexcept;
    [[nodiscard]] std::size_t buffer_bytes() const noexcept { return buffers_->size(); }
    [[nodiscard]] bool is_blocked() const noexcept { return is_input_paused_ || is_congested(); }

    /// Takes in whole frames until it is blocked, and returns how many bytes they had. If the
    /// input is invalid it sets `fault`. On datagrams, `input` is one datagram.
    [[nodiscard]] virtual std::size_t receive(std::string_view input, act::error& fault) = 0;

    /// How many more bytes the frame that `receive` stopped at claims to have, at least.
    [[nodiscard]] std::size_t take_missing() noexcept { return std::exchange(missing_, 0); }

    [[nodiscard]] bool take_expects_bulk() noexcept { return std::exchange(expects_bulk_, false); }

    /// Whether there is something that can be written now.
    [[nodiscard]] bool has_output() const noexcept;
    /// Whether there is more to send than a greeting.
    [[nodiscard]] bool needs_connection() const noexcept { return output_.size() > greeting_size_; }
    void take_output(byte_buffer& empty);
    void output_written();
    [[nodiscard]] std::size_t capacity() noexcept { return output_.bytes().capacity(); }
    void trim() noexcept { output_.bytes().trim(); }

    [[nodiscard]] read_interest wants_input() const noexcept;
    [[nodiscard]] read_interest wants_reply(std::uint64_t id) noexcept;
    [[nodiscard]] virtual bool listens() const noexcept = 0;
    [[nodiscard]] bool depends_on_peer() const noexcept { return awaited() != 0 || is_serving(); }
    [[nodiscard]] virtual codec::backlog waiting_input() const noexcept = 0;
    virtual bool probe() = 0;

protected:
    [[nodiscard]] bool is_whole(const frame& found, std::size_t available) const noexcept
    {
        return found.what > frame::kind::invalid && found.size != 0 &&
               found.size <= std::min(available, options_.max_message);
    }

    /// For a frame that is not whole: notes what it lacks, or sets `fault`.
    void stop_at(frame found, std::size_t available, act::error& fault);
    void take_reply(frame::kind what, std::uint64_t id, std::string_view bytes);

    // The codec's members of the same names.
    virtual void on_start() = 0;
    virtual void on_greeting(byte_buffer& output, std::size_t size) = 0;
    virtual void on_open() = 0;
    virtual void on_close(act::error reason) = 0;
    virtual void on_answer(std::string_view frame) = 0;
    virtual void on_abandoned(std::uint64_t id) = 0;
    virtual void on_written() = 0;
    virtual void on_flush() = 0;
    [[nodiscard]] virtual bool is_serving() const noexcept = 0;

    codec* codec_base_ = nullptr;

private:
    [[nodiscard]] bool is_holding() const noexcept;
    [[nodiscard]] act::error refusal() const noexcept;

    template <class Encode>
    [[nodiscard, gnu::always_inline]] act::error append(Encode&& encode, std::uint64_t id = 0)
    {
        request_flush();
        return output_.append(encode, id);
    }

    /// The buffer has grown for the last `size` bytes, a reply whose size was not known before.
    void take_back_if_overrun(std::size_t size, act::error& error) noexcept;

    /// Returns the request's serial number, or sets `error`.
    template <class Encode>
    std::uint64_t add_own_request(Encode& encode, act::error& error)
    {
        if (closed_ || calls_.is_full()) {
            error = refusal();
            return 0;
        }
        detail::call_table::entry& added = calls_.add(detail::call_table::use::asked, 0);
        error = append([&](byte_buffer& out) { encode(out, added.id); }, added.id);
        if (error) {
            calls_.remove(added); // Or it would take the next reply that goes by order.
        }
        return added.serial;
    }

    /// Comes before each frame that this side starts.
    void prepare()
    {
        if (!is_active_) [[unlikely]] {
            activate();
        }
    }

    void activate();
    [[nodiscard]] detail::call_table::entry* admit(any_ticket& caller);
    void await(detail::call_table::entry& added, any_ticket&& caller, std::size_t offset,
               const act::error& error);
    void abandon(std::uint64_t serial);
    void pass_to_caller(detail::call_table::entry* answered, bool is_last, std::string_view bytes);
    void take_checked_reply(frame::kind what, std::uint64_t id, std::string_view bytes);
    void count_stray() noexcept;

    [[nodiscard]] detail::barrier_queue& barriers();
    [[nodiscard]] bool is_barrier(std::uint64_t serial) const noexcept;
    void add_login_step(std::uint64_t serial, std::size_t offset, const act::error& error);
    void take_up_to_barrier(byte_buffer& empty);
    void remove_barrier(std::uint64_t serial) noexcept;

    void flush();
    void report_end(act::error reason);

    issuer loop_;
    channel_options options_;
    bool varies_port_;
    io_driver* driver_ = nullptr;

    detail::pending_calls calls_;
    detail::send_queue output_;
    /// Null while there is no barrier.
    std::unique_ptr<detail::barrier_queue> barriers_;
    std::size_t greeting_size_ = 0;
    std::uint64_t strays_ = 0;
    std::size_t missing_ = 0;
    read_timing last_read_;

    std::optional<detail::memory_charge> buffers_{std::in_place};
    std::size_t driver_buffers_ = 0;
    /// The options' limits on unread replies, or this peer's share of the budget if that is less.
    std::size_t unread_allowance_ = options_.max_unread_replies;
    std::size_t unread_allowance_if_awaiting_ = options_.max_queued;
    act::error drop_reason_;

    bool is_input_paused_ = false;
    bool expects_bulk_ = false;
    bool is_active_ = false;
    bool greeted_ = false;
    bool open_ = false;
    bool closed_ = false;
    bool may_log_in_ = false;
    bool may_hold_ = false;
    bool holding_ = false;
    act::error close_reason_;
    act::error loss_error_ = errc::disconnected;
    detail::unique_function<act::error()> check_call_;

    alarm flush_;
    alarm shutdown_;
};

/// A multiplexer for one codec.
template <class Codec>
class coded_multiplexer final : public multiplexer {
public:
    template <class... CodecArgs>
    coded_multiplexer(const issuer& loop, channel_options options, framing frames,
                      CodecArgs&&... codec_args)
        : multiplexer{loop, std::move(options), Codec::ids, frames},
          codec_(std::forward<CodecArgs>(codec_args)...)
    {
        codec_base_ = &codec_;
        codec_base_->line_ = this;
    }

    [[nodiscard]] Codec& codec() noexcept { return codec_; }

    /// Encodes `request` at once, and ends `caller` with the reply.
    template <class T, class... Request>
    void call(ticket<T> caller, const Request&... request)
    {
        multiplexer::call(
            std::move(caller), &read<T>, nullptr,
            [&](byte_buffer& out, outgoing_call call) { codec_.encode(out, call, request...); });
    }

    std::size_t receive(std::string_view input, act::error& fault) override
    {
        std::string_view rest = input;
        codec_.on_batch(input);
        while (!rest.empty() && is_open() && !is_blocked()) {
            const frame found = codec_.scan(rest);
            if (!is_whole(found, rest.size())) [[unlikely]] {
                stop_at(found, rest.size(), fault);
                break;
            }
            // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given.
            const std::string_view bytes{rest.data(), found.size};
            if (found.what == frame::kind::message) {
                codec_.on_message(bytes);
            } else {
                take_reply(found.what, found.id, bytes);
            }
            rest.remove_prefix(found.size);
        }
        return input.size() - rest.size();
    }

    [[nodiscard]] act::codec::backlog waiting_input() const noexcept override
    {
        return codec_.waiting_input();
    }

    bool probe() override { return codec_.probe(); }

private:
    template <class T>
    static void read(multiplexer& self, std::string_view frame, any_ticket& erased,
                     const void* /*context*/)
    {
        auto caller = ticket<T>::restore(std::move(erased));
        try {
            static_cast<coded_multiplexer&>(self).codec_.decode(frame, caller);
        } catch (...) {
            std::move(caller).fail(to_error(std::current_exception()));
        }
        // NOLINTNEXTLINE(bugprone-use-after-move): it is still there if the frame was an item.
        erased = std::move(caller);
    }

    void on_start() override { codec_.on_start(); }
    void on_greeting(byte_buffer& output, std::size_t size) override
    {
        codec_.on_greeting(output, size);
    }
    void on_open() override { codec_.on_open(); }
    void on_close(act::error reason) override { codec_.on_close(reason); }
    void on_answer(std::string_view frame) override { codec_.on_answer(frame); }
    void on_abandoned(std::uint64_t id) override { codec_.on_abandoned(id); }
    void on_written() override { codec_.on_written(); }
    void on_flush() override { codec_.on_flush(); }
    [[nodiscard]] bool listens() const noexcept override { return codec_.listens(); }
    [[nodiscard]] bool is_serving() const noexcept override { return codec_.is_serving(); }

    Codec codec_;
};

} // namespace act
