#pragma once

#include <act/channel/codec.hpp>
#include <act/channel/detail/call_table.hpp>
#include <act/channel/detail/outbox.hpp>
#include <act/channel/options.hpp>
#include <act/core/alarm.hpp>

#include <deque>
#include <list>
#include <memory>
#include <string>
#include <utility>

namespace act {

/// A channel without its socket: a state machine from bytes to bytes, that matches replies to
/// calls, gathers frames for one write a turn, and keeps every queue within its bound.
class multiplexer : public std::enable_shared_from_this<multiplexer> {
public:
    /// What moves the bytes.
    class carrier {
    public:
        /// At the end of a turn in which output, or the need for input, may have changed.
        virtual void attend() = 0;
        /// Before the first frame after `rest()`: the time to notice that the peer has left.
        virtual void wake() {}
        /// Sends what is queued, then closes. No other connection follows.
        virtual void close() = 0;
        /// Ends the present connection at once.
        virtual void drop(act::error reason) = 0;
        /// Whether the datagram being received came by the way that the request `id` went.
        [[nodiscard]] virtual bool could_answer(std::uint64_t /*id*/) const noexcept
        {
            return true;
        }

    protected:
        ~carrier() = default;
    };

    enum class framing : std::uint8_t { stream, datagrams };

    /// How much input is wanted.
    enum class interest : std::uint8_t {
        none,
        /// Only replies that no caller waits for are due.
        passing,
        keen,
    };

    multiplexer(const issuer& loop, channel_options options, id_policy ids, framing frames);
    multiplexer(const multiplexer&) = delete;
    multiplexer& operator=(const multiplexer&) = delete;
    virtual ~multiplexer() = default;

    [[nodiscard]] const channel_options& options() const noexcept { return options_; }
    [[nodiscard]] bool carries_datagrams() const noexcept { return framing_ == framing::datagrams; }
    [[nodiscard]] bool varies_port() const noexcept { return varies_port_; }
    [[nodiscard]] bool is_open() const noexcept { return open_; }
    [[nodiscard]] bool is_closed() const noexcept { return closed_; }
    /// Why the last connection ended or could not be made.
    [[nodiscard]] act::error close_reason() const noexcept { return close_reason_; }
    /// Replies that were late, repeated or never asked for.
    [[nodiscard]] std::uint64_t strays() const noexcept { return strays_; }
    [[nodiscard]] std::size_t awaited() const noexcept { return awaited_; }

    // For a codec

    /// Queues `encode(buffer, call)`, and keeps `caller` until `read` gets it with the reply and
    /// `context`. If `read` leaves the ticket in place after an item, more frames can follow.
    template <class Encode>
    void call(any_ticket&& caller, detail::reply_reader read, const void* context, Encode&& encode)
    {
        if (detail::call_table::entry* const added = admit(caller)) [[likely]] {
            added->read = read;
            added->context = context;
            const std::size_t offset = outbox_.bytes().size();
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
        if (!has_room() && (closed_ || !even_if_full)) [[unlikely]] {
            return refusal();
        }
        const std::size_t before = outbox_.size();
        act::error error = append(encode);
        unread_replies_ += outbox_.size() - before;
        return error;
    }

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
        const std::size_t offset = outbox_.bytes().size();
        act::error error;
        const std::uint64_t serial = add_own_request(encode, error);
        add_login_step(serial, offset, error);
    }

    /// Whether a step of the login is left. In `on_answer`, whether it is one that was answered.
    [[nodiscard]] bool is_logging_in() const noexcept
    {
        return !barriers_.empty() && barriers_.front().is_login;
    }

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
        return unread_replies_ >
               (awaited_ == 0 ? options_.max_unread_replies : options_.max_queued);
    }

    /// Ends the calls in flight as `errc::disconnected`, sends what else is queued, and closes for
    /// good.
    void close(act::error reason = errc::disconnected);

    /// For a `read` that was given to `call`.
    [[nodiscard]] codec& untyped_codec() const noexcept { return *codec_base_; }

    /// Drops an idle connection whose peer has closed, as the next frame would. Queues nothing.
    void check_connection();

    /// Has the carrier look again at what `listens()` and `is_serving()` say.
    void request_attention() noexcept
    {
        if (!attention_.is_set()) {
            attention_.at_end_of_turn();
        }
    }

    // For a carrier

    void set_carrier(carrier* moving) noexcept { carrier_ = moving; }
    [[nodiscard]] bool is_carried_by(const carrier* moving) const noexcept
    {
        return carrier_ == moving;
    }

    /// For a carrier that cannot connect again: the first loss then closes for good.
    void forbid_reconnection() noexcept { options_.reconnect = false; }

    /// For a protocol whose frames mean the same on any connection. It enables `hold_output`.
    void allow_holding() noexcept { may_hold_ = true; }

    /// The peer has closed while nothing was in flight. What is queued from now on waits for the
    /// next connection, unless a reply to this peer joins it.
    void hold_output() noexcept { holding_ = may_hold_ && unread_replies_ == 0; }

    void opened();

    /// Nothing is in flight, so the carrier is to be woken before the next frame.
    void rest() noexcept { prepared_ = false; }

    /// The connection has ended. Frames that are not calls go to `unsent`, if it is given.
    void lost(act::error reason, byte_buffer* unsent = nullptr);

    /// Takes in whole frames until it is congested, and returns how many bytes they had. If the
    /// input is invalid it sets `fault`. On datagrams, `input` is one datagram.
    [[nodiscard]] virtual std::size_t receive(std::string_view input, act::error& fault) = 0;

    /// How many more bytes the frame that `receive` stopped at claims to have, at least.
    [[nodiscard]] std::size_t take_missing() noexcept { return std::exchange(missing_, 0); }

    /// Whether there is something that can be written now.
    [[nodiscard]] bool has_output() const noexcept
    {
        return (barriers_.empty() ? outbox_.size() != 0 : !barriers_.front().is_sent && !closed_) &&
               !is_holding();
    }

    /// Whether there is more to send than a greeting.
    [[nodiscard]] bool needs_connection() const noexcept { return outbox_.size() > greeting_size_; }
    void take_output(byte_buffer& empty);
    void output_written();
    [[nodiscard]] std::size_t capacity() noexcept { return outbox_.bytes().capacity(); }
    void trim() noexcept { outbox_.bytes().trim(); }

    [[nodiscard]] interest wants_input() const noexcept;
    [[nodiscard]] interest wants_reply(std::uint64_t id) noexcept;
    [[nodiscard]] virtual bool listens() const noexcept = 0;
    [[nodiscard]] bool depends_on_peer() const noexcept { return awaited_ != 0 || is_serving(); }
    virtual bool probe() = 0;

protected:
    /// Acts on what `scan` found at the start of `input`. Returns the bytes used up; zero to stop.
    [[nodiscard]] std::size_t take_frame(const frame& found, std::string_view input,
                                         act::error& fault);

    // The codec's members of the same names.
    virtual void on_start() = 0;
    virtual void on_greeting(byte_buffer& output, std::size_t size) = 0;
    virtual void on_open() = 0;
    virtual void on_close(act::error reason) = 0;
    virtual void on_message(std::string_view frame) = 0;
    virtual void on_answer(std::string_view frame) = 0;
    virtual void on_abandoned(std::uint64_t id) = 0;
    virtual void on_written() = 0;
    [[nodiscard]] virtual bool is_serving() const noexcept = 0;

    codec* codec_base_ = nullptr;

private:
    struct abandoned_call {
        std::uint64_t serial;
        time_point forget_at;
    };

    /// A request whose reply the codec has to accept before anything more is written.
    struct barrier {
        std::uint64_t serial;
        bool is_login = false;
        bool is_sent = false;
        /// The bytes of a login step, which is not in the outbox, or why it could not be made.
        std::string request = {};
        act::error failure = {};
    };

    [[nodiscard]] bool is_holding() const noexcept { return holding_ && unread_replies_ == 0; }

    [[nodiscard]] bool has_room() const noexcept
    {
        return !closed_ && outbox_.bytes_held() + being_written_ < options_.max_queued;
    }

    [[nodiscard]] act::error refusal() const noexcept;

    template <class Encode>
    [[nodiscard, gnu::always_inline]] act::error append(Encode&& encode, std::uint64_t id = 0)
    {
        const std::size_t offset = outbox_.bytes().size();
        if (carries_datagrams()) [[unlikely]] {
            begin_datagram();
        }
        try {
            encode(outbox_.bytes());
        } catch (...) {
            outbox_.bytes().resize(offset);
            return to_error(std::current_exception());
        }
        if (carries_datagrams() || outbox_.bytes().size() - offset > options_.max_message)
            [[unlikely]] {
            return end_unusual_frame(offset, id);
        }
        request_attention();
        return loop_.state()->success();
    }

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

    void prepare()
    {
        if (!prepared_) [[unlikely]] {
            wake_and_greet();
        }
    }

    void wake_and_greet();
    void begin_datagram();
    [[nodiscard]] act::error end_unusual_frame(std::size_t offset, std::uint64_t id);
    [[nodiscard]] detail::call_table::entry* admit(any_ticket& caller);
    void await(detail::call_table::entry& added, any_ticket&& caller, std::size_t offset,
               const act::error& error);
    void abandon(std::uint64_t serial);
    void forget_old_calls();
    void take_reply(detail::call_table::entry* answered, const frame& found,
                    std::string_view bytes);
    void take_unusual_reply(const frame& found, std::string_view bytes);
    void count_stray() noexcept;

    void add_login_step(std::uint64_t serial, std::size_t offset, const act::error& error);
    void take_barrier(byte_buffer& empty);
    [[nodiscard]] bool is_barrier(std::uint64_t serial) const noexcept;
    void remove_barrier(std::uint64_t serial) noexcept;
    void give_up_barrier();

    void withdraw_calls();
    void report_end(act::error reason);
    void attend();

    issuer loop_;
    channel_options options_;
    framing framing_;
    bool varies_port_;
    carrier* carrier_ = nullptr;

    detail::call_table calls_;
    std::size_t awaited_ = 0;
    /// On datagrams, where a reply may never come.
    std::deque<abandoned_call> abandoned_;
    std::uint64_t strays_ = 0;
    std::size_t missing_ = 0;

    detail::outbox outbox_;
    /// In the order of their writing, so login steps come first.
    std::list<barrier> barriers_;
    std::size_t greeting_size_ = 0;
    std::size_t being_written_ = 0;
    std::size_t unread_replies_ = 0;
    std::size_t replies_being_written_ = 0;

    bool prepared_ = false;
    bool greeted_ = false;
    bool open_ = false;
    bool ran_out_of_ids_ = false;
    bool closed_ = false;
    bool may_log_in_ = false;
    bool may_hold_ = false;
    bool holding_ = false;
    act::error close_reason_;

    alarm attention_;
    alarm shutdown_;
    /// Made when it is first needed.
    std::unique_ptr<alarm> barrier_deadline_;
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
        while (!rest.empty() && is_open() && !is_congested()) {
            const std::size_t used = take_frame(codec_.scan(rest), rest, fault);
            if (used == 0) {
                break;
            }
            rest.remove_prefix(used);
        }
        return input.size() - rest.size();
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
    void on_message(std::string_view frame) override { codec_.on_message(frame); }
    void on_answer(std::string_view frame) override { codec_.on_answer(frame); }
    void on_abandoned(std::uint64_t id) override { codec_.on_abandoned(id); }
    void on_written() override { codec_.on_written(); }
    [[nodiscard]] bool listens() const noexcept override { return codec_.listens(); }
    [[nodiscard]] bool is_serving() const noexcept override { return codec_.is_serving(); }

    Codec codec_;
};

} // namespace act
