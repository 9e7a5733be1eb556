#pragma once

#include "grpc/block_cache.hpp"
#include "grpc/frame_allowance.hpp"
#include "grpc/framing.hpp"
#include "grpc/headers.hpp"

#include <act/channel/multiplexer.hpp>
#include <act/core/detail/list.hpp>

#include <nghttp2/nghttp2.h>

#include <memory>
#include <new>
#include <optional>

namespace act::grpc::detail {

struct changed_tag;
struct owner_tag;

/// One call, as both ends have it. It is in one list of whoever owns it.
struct stream : act::detail::list_node<changed_tag>, act::detail::list_node<owner_tag> {
    /// A writer waits while this much of its stream is unsent.
    static constexpr std::size_t max_unsent = 64 << 10;
    /// The peer gets no more window while this much waits for the reader.
    static constexpr std::size_t max_unread = 256 << 10;

    static void* operator new(std::size_t size)
    {
        void* const block = take_block(size);
        return block != nullptr ? block : throw std::bad_alloc{};
    }

    static void operator delete(void* block) noexcept { give_block(block); }

    /// Zero until it has been submitted.
    std::int32_t id = 0;

    incoming_messages input;
    /// What has come, and has not been given back to the peer's window.
    std::size_t unconsumed = 0;
    std::size_t header_bytes = 0;
    rpc::metadata::builder metadata;
    bool is_gzip = false;
    bool has_headers = false;
    bool has_input_ended = false;
    /// Whatever else comes is thrown away.
    bool ignores_input = false;

    outgoing_messages output;
    /// Nothing will be added to `output`.
    bool has_output_ended = false;
    /// nghttp2 has found no output, and must be told of more.
    bool is_deferred = false;

    /// HTTP/2's code, once nghttp2 has let go of it.
    std::optional<std::uint32_t> closed_with;
    /// What the peer did wrong on it.
    std::optional<act::error> fault;
};

/// HTTP/2 for either end, as a codec. nghttp2's callbacks only note what happened to a stream. Its
/// owner acts on that afterwards, so a user's code never runs inside nghttp2, and a reset overtakes
/// a request that came in the same read.
class http2_connection : public codec {
public:
    /// The multiplexer's own table of calls is not used.
    static constexpr id_policy ids = id_policy::counted(32);

    http2_connection(const http2_connection&) = delete;
    http2_connection& operator=(const http2_connection&) = delete;

    /// The options for the multiplexer, whose frames are whatever has been read.
    [[nodiscard]] static channel_options for_line(channel_options chosen);

    [[nodiscard]] static frame scan(std::string_view input) noexcept
    {
        return frame::message(input.size());
    }

    void on_message(std::string_view bytes);
    void on_flush();

    /// Tells nghttp2 of more output, or of its end.
    void resume(stream& written);
    /// Opens the peer's window by what has come on `read`.
    void consume(stream& read);
    void reset(const stream& unwanted, std::uint32_t http2_code);
    /// Has `advance` called for it in this turn.
    void mark_changed(stream& changed) noexcept { changed_.push_back(changed); }

    [[nodiscard]] virtual spare_buffers& spares() noexcept = 0;

    [[nodiscard]] std::size_t max_message() const noexcept { return max_message_; }

protected:
    /// More output stays with its streams, which can then still take turns and be cancelled.
    static constexpr std::size_t max_batch = 256 << 10;

    http2_connection(issuer loop, std::size_t max_message) noexcept;
    virtual ~http2_connection() = default;

    /// Makes a session, and queues its settings. A client has no `max_streams`.
    void begin(std::optional<std::uint32_t> max_streams);
    /// Ends the session. Its streams are not told.
    void end() noexcept;
    [[nodiscard]] nghttp2_session* session() const noexcept { return session_.get(); }
    [[nodiscard]] stream* find(std::int32_t id) const noexcept;
    [[nodiscard]] static nghttp2_data_provider output_of(stream& source) noexcept;
    /// Moves nghttp2's output to the multiplexer, until that holds `limit` bytes.
    void write_output(std::size_t limit);
    void ping();
    /// While this is so, a stream must not be freed.
    [[nodiscard]] bool is_advancing() const noexcept { return is_advancing_; }

    // These run inside nghttp2.

    /// A server makes the stream.
    virtual stream* on_request(std::int32_t /*id*/) { return nullptr; }
    /// False for a header that may be metadata.
    virtual bool on_header(stream& of, std::string_view name, std::string_view value) = 0;
    /// Before `size` more bytes are kept. It may give the stream a fault.
    virtual void on_data(stream& /*of*/, std::size_t /*size*/) {}
    /// A server submits its trailers, and returns true.
    virtual bool on_output_sent(stream& /*of*/) { return false; }
    virtual void on_goaway(std::uint32_t /*http2_code*/) {}
    virtual void on_settings() {}
    virtual void on_ping_answered(std::span<const std::uint8_t, 8> /*payload*/) {}

    // These run outside it.

    virtual void advance(stream& changed) = 0;
    /// After each round of those.
    virtual void on_advanced() = 0;
    /// Before output is taken.
    virtual void before_output() {}
    /// The session cannot go on. What it has queued tells the peer why.
    virtual void on_broken(const act::error& reason) = 0;

    /// Ends the session for a peer that sends more than any honest one would.
    void break_for_flood(std::string_view what);

    /// For the frame that is being submitted, and the message that is being read.
    header_list headers_;
    byte_buffer inflated_;
    /// Of messages, in both directions.
    std::uint64_t bytes_moved_ = 0;

private:
    struct callbacks;

    [[nodiscard]] stream* find_again(std::int32_t id) const noexcept;
    void take_header(stream& of, std::string_view name, std::string_view value);
    void take_data(std::int32_t id, std::string_view bytes);
    void take_frame(const nghttp2_frame& frame);
    void count_frame(frame_allowance& allowed, const char* name);
    void advance_all();

    issuer clock_;
    std::size_t max_message_;
    std::unique_ptr<nghttp2_session, decltype(&nghttp2_session_del)> session_{nullptr,
                                                                              &nghttp2_session_del};
    bool is_server_ = false;
    act::detail::list<stream, changed_tag> changed_;
    bool is_advancing_ = false;
    /// The stream whose headers were read last, which saves most searches.
    stream* reading_ = nullptr;
    /// Where output goes, while nghttp2 makes it.
    byte_buffer* out_ = nullptr;
    /// Why this side has ended the session.
    std::optional<act::error> broken_;

    /// A client that hedges or times out resets thousands of calls a second.
    frame_allowance resets_{100'000, 50'000};
    /// Pings and settings. Each frame of a call earns one, since gRPC pings to size its windows.
    frame_allowance control_frames_{500, 10};
};

} // namespace act::grpc::detail
