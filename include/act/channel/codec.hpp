#pragma once

#include <act/channel/byte_buffer.hpp>
#include <act/core/ticket.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <system_error>

namespace act {

class multiplexer;

/// How a protocol tells which request a reply belongs to. No id is used again while a reply to it
/// could still come, and zero is never issued.
struct id_policy {
    enum class source : std::uint8_t { counter, random, token };

    source from = source::counter;
    int bits = 64;
    bool varies_port = false;

    /// Ids count up, and wrap at `bits`.
    static constexpr id_policy counted(int bits) noexcept { return {source::counter, bits}; }

    /// Ids come from a cryptographic generator, for where a stranger could forge a reply.
    static constexpr id_policy random(int bits) noexcept { return {source::random, bits}; }

    /// The same, and each datagram leaves from a new random port, where its reply has to arrive.
    static constexpr id_policy random_with_port(int bits) noexcept
    {
        return {source::random, bits, true};
    }

    /// The id is the 64 bits of the call's index token. A pointer token gets a counted id instead,
    /// so that no address goes on the wire.
    static constexpr id_policy whole_token() noexcept { return {source::token, 64}; }

    /// There are no ids on the wire: each reply is a `frame::reply_to_oldest`.
    static constexpr id_policy in_order() noexcept { return counted(64); }
};

/// What a codec is told of the call that it encodes.
struct outgoing_call {
    std::uint64_t id;
    const any_ticket& ticket;
};

/// What a codec finds at the start of its input. A size may reach past the input: the frame is then
/// scanned again as more arrives, or refused at once if it is over the limit.
struct frame {
    enum class kind : std::uint8_t { incomplete, invalid, reply, reply_to_oldest, item, message };

    kind what = kind::incomplete;
    std::size_t size = 0;
    std::uint64_t id = 0;
    /// Of an invalid frame: `errc::malformed`, `too_large` or `too_deep`, and a string literal.
    errc fault{};
    const char* cause = "";

    /// More bytes are needed. `scan` is then called again with the same start and more input.
    /// A codec that knows the frame to have `at_least` bytes can say so, which saves copying.
    static constexpr frame incomplete(std::size_t at_least = 0) noexcept
    {
        return {kind::incomplete, at_least};
    }

    /// Closes a stream, with this reason. A datagram is just dropped.
    static constexpr frame invalid(const char* cause, errc fault = errc::malformed) noexcept
    {
        return {kind::invalid, 0, 0, fault, cause};
    }

    static constexpr frame reply(std::size_t size, std::uint64_t id) noexcept
    {
        return {kind::reply, size, id};
    }

    /// The reply to the oldest request that has had none, even if that one was cancelled.
    static constexpr frame reply_to_oldest(std::size_t size) noexcept
    {
        return {kind::reply_to_oldest, size};
    }

    /// Goes to `decode` as a reply does, but more frames will come for this id.
    static constexpr frame item(std::size_t size, std::uint64_t id) noexcept
    {
        return {kind::item, size, id};
    }

    /// Not a reply. It goes to `on_message`.
    static constexpr frame message(std::size_t size) noexcept { return {kind::message, size}; }
};

/// The base of a codec, which teaches `act::channel` a protocol. A codec supplies:
///
///     static constexpr act::id_policy ids = ...;
///     void encode(act::byte_buffer& out, act::outgoing_call call, const Request&... request);
///     act::frame scan(std::string_view input);
///     void decode(std::string_view frame, act::ticket<Result>& caller);
///
/// `decode` completes or fails `caller`. An exception from `encode` or `decode` fails that one
/// call. Where it needs to, a codec also hides the members below with its own.
class codec {
public:
    /// Before the first frame for a new connection: the place for a greeting, or to log in.
    void on_start() {}
    /// The greeting, which is the first `size` bytes of `output`, is about to be written with the
    /// frames that were queued behind it. This is the last chance to change it. Streams only.
    void on_greeting(byte_buffer& /*output*/, std::size_t /*size*/) {}
    /// The connection is ready for use.
    void on_open() {}
    /// The connection has ended, or could not be made. Forget any half-scanned frame.
    void on_close(act::error /*reason*/) {}

    /// Comes before the frames of each read, with all the input that is there.
    void on_batch(std::string_view /*input*/) noexcept {}
    void on_message(std::string_view /*frame*/) {}
    /// The reply to `multiplexer::ask`, `log_in` or `confirm`. To throw closes the connection.
    void on_answer(std::string_view /*frame*/) {}
    /// The caller of a request that was already sent has stopped waiting.
    void on_abandoned(std::uint64_t /*id*/) {}
    /// All that was taken for writing has been written.
    void on_written() {}
    /// Called at the end of a turn, before queued output is written: the last chance to add to it.
    /// `line().request_flush()` asks for a call.
    void on_flush() {}

    /// Whether to read even when no reply is due, which keeps `io.run()` going.
    [[nodiscard]] static bool listens() noexcept { return false; }
    /// Whether work is being done for the peer, so that it matters if the peer has died.
    [[nodiscard]] static bool is_serving() noexcept { return false; }
    /// Messages that the codec has taken in and yet to act on. The connection then reads in larger
    /// pieces. If they are `owed`, it outlasts the end of its input until there are none.
    enum class backlog : std::uint8_t { none, droppable, owed };
    [[nodiscard]] static backlog waiting_input() noexcept { return backlog::none; }
    /// Asks a silent peer for a sign of life. False if the protocol has no way to.
    static bool probe() noexcept { return false; }

protected:
    /// Sends frames and closes.
    [[nodiscard, gnu::always_inline]] multiplexer& line() const noexcept
    {
        if (line_ == nullptr) [[unlikely]] {
            detail::fatal("a codec has no line() in its constructor: use it in on_start()");
        }
        return *line_;
    }

private:
    template <class>
    friend class coded_multiplexer;

    multiplexer* line_ = nullptr;
};

} // namespace act
