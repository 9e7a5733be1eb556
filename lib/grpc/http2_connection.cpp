#include "grpc/http2_connection.hpp"

#include "rpc/refusals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <new>

namespace act::grpc::detail {
namespace {

/// Only the windows of streams push back. That of the connection never holds one up for another.
constexpr std::int32_t stream_window = 1 << 20;
constexpr std::int32_t connection_window = 1 << 30;
/// Room for the most metadata in base64, and for gRPC's own headers.
constexpr std::uint32_t max_header_bytes = 32 << 10;
/// Only a long message fills so much of a frame.
constexpr std::size_t bulk_chunk = 8 << 10;

std::string_view text_at(const std::uint8_t* bytes, std::size_t size) noexcept
{
    return {reinterpret_cast<const char*>(bytes), size};
}

void require_memory(int outcome)
{
    if (outcome == NGHTTP2_ERR_NOMEM) {
        throw std::bad_alloc{};
    }
}

act::error http2_failure(std::string_view cause)
{
    return {errc::malformed, fmt::format("the peer broke the rules of HTTP/2: {}", cause)};
}

} // namespace

struct http2_connection::callbacks {
    /// No exception may pass through nghttp2.
    template <class Body>
    static int guard(void* user_data, Body body) noexcept
    {
        auto& self = *static_cast<http2_connection*>(user_data);
        try {
            body(self);
            return 0;
        } catch (...) {
            self.broken_ = to_error(std::current_exception());
            return NGHTTP2_ERR_CALLBACK_FAILURE;
        }
    }

    static int begin_headers(nghttp2_session* /*session*/, const nghttp2_frame* frame,
                             void* user_data)
    {
        return guard(user_data, [frame](http2_connection& self) {
            if (frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST) {
                self.reading_ = self.on_request(frame->hd.stream_id);
            } else {
                self.reading_ = self.find_again(frame->hd.stream_id);
            }
        });
    }

    static int header(nghttp2_session* /*session*/, const nghttp2_frame* /*frame*/,
                      const std::uint8_t* name, std::size_t name_size, const std::uint8_t* value,
                      std::size_t value_size, std::uint8_t /*flags*/, void* user_data)
    {
        return guard(user_data, [&](http2_connection& self) {
            if (self.reading_ != nullptr) {
                self.take_header(*self.reading_, text_at(name, name_size),
                                 text_at(value, value_size));
            }
        });
    }

    static int data(nghttp2_session* /*session*/, std::uint8_t /*flags*/, std::int32_t id,
                    const std::uint8_t* bytes, std::size_t size, void* user_data)
    {
        return guard(user_data,
                     [&](http2_connection& self) { self.take_data(id, text_at(bytes, size)); });
    }

    static int frame_received(nghttp2_session* /*session*/, const nghttp2_frame* frame,
                              void* user_data)
    {
        return guard(user_data, [frame](http2_connection& self) { self.take_frame(*frame); });
    }

    static int frame_sent(nghttp2_session* session, const nghttp2_frame* frame, void* user_data)
    {
        return guard(user_data, [&](http2_connection& self) {
            if (frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.error_code != NGHTTP2_NO_ERROR &&
                !self.broken_) {
                self.broken_ = http2_failure(nghttp2_http2_strerror(frame->goaway.error_code));
            }
            // A client that is still sending is told that the call is over.
            if (self.is_server_ && frame->hd.type == NGHTTP2_HEADERS &&
                (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0 &&
                nghttp2_session_get_stream_remote_close(session, frame->hd.stream_id) == 0) {
                require_memory(nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE,
                                                         frame->hd.stream_id, NGHTTP2_NO_ERROR));
            }
        });
    }

    static int stream_closed(nghttp2_session* /*session*/, std::int32_t id, std::uint32_t code,
                             void* user_data)
    {
        return guard(user_data, [&](http2_connection& self) {
            if (stream* const closed = self.find_again(id)) {
                closed->closed_with = code;
                self.reading_ = self.reading_ == closed ? nullptr : self.reading_;
                self.mark_changed(*closed);
            }
        });
    }

    static ssize_t measure_output(nghttp2_session* /*session*/, std::int32_t /*id*/,
                                  std::uint8_t* /*buffer*/, std::size_t room, std::uint32_t* flags,
                                  nghttp2_data_source* source, void* user_data)
    {
        stream& from = *static_cast<stream*>(source->ptr);
        const std::size_t unsent = from.output.unsent().size();
        if (unsent == 0 && !from.has_output_ended) {
            from.is_deferred = true;
            return NGHTTP2_ERR_DEFERRED;
        }
        *flags |= unsent != 0 ? NGHTTP2_DATA_FLAG_NO_COPY : NGHTTP2_DATA_FLAG_NONE;
        const int failure = unsent > room || !from.has_output_ended
                                ? 0
                                : guard(user_data, [&](http2_connection& self) {
                                      *flags |= NGHTTP2_DATA_FLAG_EOF;
                                      if (self.on_output_sent(from)) {
                                          *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
                                      }
                                  });
        return failure != 0 ? failure : static_cast<ssize_t>(std::min(unsent, room));
    }

    static int copy_output(nghttp2_session* /*session*/, nghttp2_frame* /*frame*/,
                           const std::uint8_t* frame_head, std::size_t size,
                           nghttp2_data_source* source, void* user_data)
    {
        constexpr std::size_t frame_head_size = 9;
        stream& from = *static_cast<stream*>(source->ptr);
        const int failure = guard(user_data, [&](http2_connection& self) {
            self.out_->append(text_at(frame_head, frame_head_size));
            self.out_->append(from.output.unsent().substr(0, size));
            self.bytes_moved_ += size;
            self.control_frames_.earn_one();
            from.output.mark_sent(size);
            if (!from.has_output_ended) {
                self.mark_changed(from);
            }
        });
        // Only a pause returns from a run of such frames.
        return failure == 0 && static_cast<http2_connection*>(user_data)->out_->size() >= max_batch
                   ? NGHTTP2_ERR_PAUSE
                   : failure;
    }
};

http2_connection::http2_connection(issuer loop, std::size_t max_message) noexcept
    : clock_{std::move(loop)},
      max_message_{std::min<std::size_t>(max_message, std::numeric_limits<std::int32_t>::max())}
{
}

channel_options http2_connection::for_line(channel_options chosen)
{
    chosen.max_message = std::numeric_limits<std::size_t>::max();
    chosen.max_queued = std::numeric_limits<std::size_t>::max();
    return chosen;
}

void http2_connection::begin(std::optional<std::uint32_t> max_streams)
{
    nghttp2_session_callbacks* hooks = nullptr;
    require_memory(nghttp2_session_callbacks_new(&hooks));
    const std::unique_ptr<nghttp2_session_callbacks, decltype(&nghttp2_session_callbacks_del)>
        owned_hooks{hooks, &nghttp2_session_callbacks_del};
    nghttp2_session_callbacks_set_on_begin_headers_callback(hooks, &callbacks::begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(hooks, &callbacks::header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(hooks, &callbacks::data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(hooks, &callbacks::frame_received);
    nghttp2_session_callbacks_set_on_frame_send_callback(hooks, &callbacks::frame_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(hooks, &callbacks::stream_closed);
    nghttp2_session_callbacks_set_send_data_callback(hooks, &callbacks::copy_output);

    nghttp2_option* choices = nullptr;
    require_memory(nghttp2_option_new(&choices));
    const std::unique_ptr<nghttp2_option, decltype(&nghttp2_option_del)> owned_choices{
        choices, &nghttp2_option_del};
    nghttp2_option_set_no_auto_window_update(choices, 1);
    nghttp2_option_set_no_closed_streams(choices, 1);
    // nghttp2's own limit on resets would end the connection as an internal error.
    constexpr std::uint64_t no_limit = std::uint64_t{1} << 40;
    nghttp2_option_set_stream_reset_rate_limit(choices, no_limit, no_limit);
    nghttp2_option_set_max_send_header_block_length(choices, std::size_t{4} * max_header_bytes);

    is_server_ = max_streams.has_value();
    nghttp2_mem memory = cached_memory();
    nghttp2_session* made = nullptr;
    require_memory(is_server_ ? nghttp2_session_server_new3(&made, hooks, this, choices, &memory)
                              : nghttp2_session_client_new3(&made, hooks, this, choices, &memory));
    session_.reset(made);

    const std::array<nghttp2_settings_entry, 3> settings{
        {{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, stream_window},
         {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, max_header_bytes},
         {is_server_ ? NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS : NGHTTP2_SETTINGS_ENABLE_PUSH,
          max_streams.value_or(0)}}};
    require_memory(
        nghttp2_submit_settings(made, NGHTTP2_FLAG_NONE, settings.data(), settings.size()));
    require_memory(
        nghttp2_session_set_local_window_size(made, NGHTTP2_FLAG_NONE, 0, connection_window));
}

void http2_connection::end() noexcept
{
    session_.reset();
    changed_.clear();
    reading_ = nullptr;
    broken_.reset();
}

stream* http2_connection::find(std::int32_t id) const noexcept
{
    return session_ ? static_cast<stream*>(nghttp2_session_get_stream_user_data(session(), id))
                    : nullptr;
}

stream* http2_connection::find_again(std::int32_t id) const noexcept
{
    return reading_ != nullptr && reading_->id == id ? reading_ : find(id);
}

// Coming in

void http2_connection::on_message(std::string_view bytes)
{
    if (!session_ || broken_) {
        return;
    }
    const ssize_t outcome = nghttp2_session_mem_recv(
        session(), reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
    if (outcome < 0) [[unlikely]] {
        broken_ = broken_.value_or(http2_failure(nghttp2_strerror(static_cast<int>(outcome))));
        nghttp2_session_terminate_session(session(), outcome == NGHTTP2_ERR_BAD_CLIENT_MAGIC
                                                         ? NGHTTP2_PROTOCOL_ERROR
                                                         : NGHTTP2_ENHANCE_YOUR_CALM);
    }
    if (!broken_) {
        advance_all();
    }
}

void http2_connection::take_header(stream& of, std::string_view name, std::string_view value)
{
    constexpr std::size_t field_overhead = 32;
    of.header_bytes += name.size() + value.size() + field_overhead;
    if (of.header_bytes > (is_server_ ? 1 : 2) * std::size_t{max_header_bytes}) [[unlikely]] {
        // HPACK can repeat a long header for one byte, so decoding must stop somewhere.
        if (of.header_bytes > std::size_t{4} * max_header_bytes) {
            throw system_error{rpc::detail::metadata_over_limit()};
        }
        if (!of.fault) {
            of.fault = rpc::detail::metadata_over_limit();
        }
    } else if (on_header(of, name, value)) {
        return;
    } else if (name != "grpc-encoding") {
        read_metadata(name, value, of.metadata);
    } else if (value == "gzip") {
        of.is_gzip = true;
    } else if (value != "identity") {
        of.fault =
            act::error{is_server_ ? errc::unsupported : errc::malformed,
                       fmt::format("the encoding {:?} is unknown: use gzip", value.substr(0, 32))};
    }
}

void http2_connection::take_data(std::int32_t id, std::string_view bytes)
{
    bytes_moved_ += bytes.size();
    require_memory(nghttp2_session_consume_connection(session(), bytes.size()));
    if (bytes.size() >= bulk_chunk) [[unlikely]] {
        line().expect_bulk();
    }
    stream* const to = find_again(id);
    if (to == nullptr || to->fault || to->ignores_input) {
        return;
    }
    on_data(*to, bytes.size());
    if (!to->fault) {
        to->input.append(bytes, spares());
        to->unconsumed += bytes.size();
    }
    mark_changed(*to);
}

void http2_connection::take_frame(const nghttp2_frame& frame)
{
    switch (frame.hd.type) {
    case NGHTTP2_HEADERS:
    case NGHTTP2_DATA:
        if (frame.hd.length != 0) {
            control_frames_.earn_one();
        }
        if (stream* const of = find_again(frame.hd.stream_id)) {
            of->has_headers = true;
            of->has_input_ended = (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
            mark_changed(*of);
        }
        break;
    case NGHTTP2_SETTINGS:
        on_settings();
        count_frame(control_frames_, "pings or settings");
        break;
    case NGHTTP2_PING:
        if ((frame.hd.flags & NGHTTP2_FLAG_ACK) != 0) {
            on_ping_answered(frame.ping.opaque_data);
        }
        count_frame(control_frames_, "pings or settings");
        break;
    case NGHTTP2_RST_STREAM:
        if (is_server_) { // A server can reset only what its client has opened.
            count_frame(resets_, "resets");
        }
        break;
    case NGHTTP2_GOAWAY:
        on_goaway(frame.goaway.error_code);
        break;
    default:
        break;
    }
}

void http2_connection::count_frame(frame_allowance& allowed, const char* name)
{
    if (!allowed.spend_one(clock_.now())) {
        break_for_flood(name);
    }
}

void http2_connection::break_for_flood(std::string_view what)
{
    if (!broken_) {
        broken_ = act::error{errc::overloaded, fmt::format("the peer sent too many {}", what)};
        nghttp2_session_terminate_session(session(), NGHTTP2_ENHANCE_YOUR_CALM);
        line().request_flush();
    }
}

void http2_connection::consume(stream& read)
{
    const std::size_t size = std::exchange(read.unconsumed, 0);
    if (size != 0 && !read.has_input_ended && !read.closed_with) {
        require_memory(nghttp2_session_consume_stream(session(), read.id, size));
        line().request_flush();
    }
}

void http2_connection::advance_all()
{
    const auto keep = line().shared_from_this();
    is_advancing_ = true;
    try {
        while (!changed_.empty()) {
            advance(changed_.pop_front());
        }
    } catch (...) {
        broken_ = to_error(std::current_exception());
        line().request_flush();
    }
    is_advancing_ = false;
    if (constexpr std::size_t kept = 64 << 10; inflated_.capacity() > kept) {
        inflated_ = {};
    }
    on_advanced();
}

// Going out

nghttp2_data_provider http2_connection::output_of(stream& source) noexcept
{
    return {.source = {.ptr = &source}, .read_callback = &callbacks::measure_output};
}

void http2_connection::resume(stream& written)
{
    if (std::exchange(written.is_deferred, false)) {
        require_memory(nghttp2_session_resume_data(session(), written.id));
    }
    line().request_flush();
}

void http2_connection::reset(const stream& unwanted, std::uint32_t http2_code)
{
    if (nghttp2_submit_rst_stream(session(), NGHTTP2_FLAG_NONE, unwanted.id, http2_code) != 0) {
        broken_ = act::error{errc::overloaded, "there was no memory to cancel a call"};
    }
    line().request_flush();
}

void http2_connection::ping()
{
    require_memory(nghttp2_submit_ping(session(), NGHTTP2_FLAG_NONE, nullptr));
    line().request_flush();
}

void http2_connection::write_output(std::size_t limit)
{
    if (!session_ || line().is_closed() || line().queued() >= limit ||
        nghttp2_session_want_write(session()) == 0) {
        return;
    }
    const auto write = [&](byte_buffer& out) {
        out_ = &out;
        for (std::size_t before = out.size() + 1; out.size() != before && out.size() < limit;) {
            before = out.size();
            const std::uint8_t* bytes = nullptr;
            const ssize_t size = nghttp2_session_mem_send(session(), &bytes);
            if (size < 0) {
                throw system_error{
                    broken_.value_or(http2_failure(nghttp2_strerror(static_cast<int>(size))))};
            }
            out.append(text_at(bytes, static_cast<std::size_t>(size)));
        }
    };
    // `send` might find the peer gone, and end the session under this call.
    if (const act::error error = line().send_reply(write, /*even_if_full=*/true)) {
        broken_ = error;
    }
}

void http2_connection::on_flush()
{
    // What a round sends can close streams and so let others start, or make room for more items.
    for (int round = 0; round < 2 && (round == 0 || !changed_.empty()); ++round) {
        if (!broken_) {
            advance_all();
        }
        try {
            before_output();
        } catch (...) {
            broken_ = to_error(std::current_exception());
        }
        write_output(broken_ ? std::numeric_limits<std::size_t>::max() : max_batch);
    }
    if (broken_) [[unlikely]] {
        on_broken(act::error{*broken_});
    } else if (!changed_.empty()) {
        line().request_flush();
    }
}

} // namespace act::grpc::detail
