// The far end of a connection as bare HTTP/2 frames, to say what no library would.
#pragma once

#include "fixture.hpp"

#include <asio/local/connect_pair.hpp>
#include <nghttp2/nghttp2.h>

#include <map>
#include <vector>

namespace act::test {

using header_fields = std::vector<std::pair<std::string, std::string>>;

inline std::string big_endian(std::size_t number, int bytes = 4)
{
    std::string written;
    for (int shift = 8 * (bytes - 1); shift >= 0; shift -= 8) {
        written += static_cast<char>(number >> shift);
    }
    return written;
}

/// A message with gRPC's prefix.
inline std::string prefixed(const std::string& bytes, char flag = 0)
{
    return flag + big_endian(bytes.size()) + bytes;
}

inline std::string http2_frame(int type, int flags, std::size_t stream,
                               const std::string& payload = {})
{
    return big_endian(payload.size(), 3) + static_cast<char>(type) + static_cast<char>(flags) +
           big_endian(stream) + payload;
}

/// HPACK's plainest form: literals that are not indexed.
inline std::string header_block(const header_fields& fields)
{
    std::string block;
    for (const auto& [name, value] : fields) {
        block += '\0';
        for (const std::string& text : {name, value}) {
            std::size_t size = text.size();
            block += static_cast<char>(std::min<std::size_t>(size, 127));
            if (size >= 127) {
                for (size -= 127; size >= 128; size /= 128) {
                    block += static_cast<char>((size % 128) + 128);
                }
                block += static_cast<char>(size);
            }
            block += text;
        }
    }
    return block;
}

/// `bytes` in frames of the default size. The last has `last_flags`.
inline std::string split_frames(int first_type, int later_type, int first_flags, int last_flags,
                                std::size_t stream, const std::string& bytes)
{
    constexpr std::size_t most = 16'384;
    std::string frames;
    for (std::size_t at = 0; at == 0 || at < bytes.size(); at += most) {
        const int flags =
            (at == 0 ? first_flags : 0) | (at + most >= bytes.size() ? last_flags : 0);
        frames +=
            http2_frame(at == 0 ? first_type : later_type, flags, stream, bytes.substr(at, most));
    }
    return frames;
}

inline std::string headers_frame(std::size_t stream, const header_fields& fields, bool ends = false)
{
    return split_frames(NGHTTP2_HEADERS, NGHTTP2_CONTINUATION, ends ? NGHTTP2_FLAG_END_STREAM : 0,
                        NGHTTP2_FLAG_END_HEADERS, stream, header_block(fields));
}

inline std::string data_frame(std::size_t stream, const std::string& bytes, bool ends = true)
{
    return split_frames(NGHTTP2_DATA, NGHTTP2_DATA, 0, ends ? NGHTTP2_FLAG_END_STREAM : 0, stream,
                        bytes);
}

inline header_fields request_for(std::string_view method, const header_fields& more = {})
{
    header_fields fields{{":method", "POST"},
                         {":scheme", "http"},
                         {":path", "/" + std::string{method}},
                         {":authority", "test"},
                         {"content-type", "application/grpc"}};
    fields.insert(fields.end(), more.begin(), more.end());
    return fields;
}

class raw_peer {
public:
    /// What has come on one stream.
    struct stream {
        std::map<std::string, std::string> headers;
        std::string data;
        std::optional<std::size_t> reset_with;
        bool has_ended = false;
    };

    explicit raw_peer(loop_fixture& test) : test_{test}, socket_{test.io}, other_end_{test.io}
    {
        asio::local::connect_pair(socket_, other_end_);
        socket_.non_blocking(true);
        REQUIRE(nghttp2_hd_inflate_new(&inflater_) == 0);
    }

    /// A client of `server`, which has sent the preface with these settings.
    raw_peer(loop_fixture& test, rpc::server& server, const std::string& settings = {})
        : raw_peer{test}
    {
        server.adopt(other_end());
        send(NGHTTP2_CLIENT_MAGIC + http2_frame(NGHTTP2_SETTINGS, 0, 0, settings));
    }

    raw_peer(const raw_peer&) = delete;
    raw_peer& operator=(const raw_peer&) = delete;
    ~raw_peer() { nghttp2_hd_inflate_del(inflater_); }

    std::unique_ptr<transport> other_end() { return make_transport(std::move(other_end_)); }

    /// It reads meanwhile. An error drops the rest.
    void send(std::string_view bytes)
    {
        run_until([&] {
            asio_error_code error;
            const std::size_t sent = socket_.write_some(asio::buffer(bytes), error);
            bytes.remove_prefix(error && error != asio::error::would_block ? bytes.size() : sent);
            return bytes.empty();
        });
    }

    template <class Condition>
    void run_until(Condition done)
    {
        test_.run_until([&] {
            if (is_reading) {
                read();
            }
            return done();
        });
    }

    const stream& await_end(std::size_t id)
    {
        run_until([&] { return streams[id].has_ended || is_closed; });
        return streams[id];
    }

    /// Makes one call with these bytes as its body, and gives its `grpc-status`.
    std::string status_for(const header_fields& request, const std::string& body)
    {
        last_stream += 2;
        send(headers_frame(last_stream - 1, request) + data_frame(last_stream - 1, body));
        await_end(last_stream - 1);
        return streams[last_stream - 1].headers["grpc-status"];
    }

    void check_serves() { CHECK(status_for(request_for(Notes::Echo.name()), prefixed("")) == "0"); }

    std::map<std::size_t, stream> streams;
    /// One more than the last that `status_for` used.
    std::size_t last_stream = 0;
    std::optional<std::size_t> goaway_with;
    bool is_closed = false;
    bool is_reading = true;
    /// What is not yet a whole frame.
    std::string input;

private:
    static std::size_t number_at(std::string_view bytes, std::size_t at, std::size_t size = 4)
    {
        std::size_t number = 0;
        for (const char byte : bytes.substr(at, size)) {
            number = (number << 8) | static_cast<unsigned char>(byte);
        }
        return number;
    }

    void read()
    {
        asio_error_code error;
        for (std::string bytes(65'536, '\0'); !error;) {
            input.append(bytes, 0, socket_.read_some(asio::buffer(bytes), error));
        }
        is_closed = error != asio::error::would_block;
        if (input.starts_with(NGHTTP2_CLIENT_MAGIC)) {
            input.erase(0, NGHTTP2_CLIENT_MAGIC_LEN);
        }
        while (input.size() >= 9 && input.size() >= 9 + number_at(input, 0, 3)) {
            const std::string payload = input.substr(9, number_at(input, 0, 3));
            take(input[3], input[4], number_at(input, 5), payload);
            input.erase(0, 9 + payload.size());
        }
    }

    void take(char type, char flags, std::size_t id, const std::string& payload)
    {
        if (type == NGHTTP2_GOAWAY && goaway_with.value_or(0) == 0) {
            goaway_with = number_at(payload, 4);
        } else if (type == NGHTTP2_RST_STREAM) {
            streams[id].reset_with = number_at(payload, 0);
            streams[id].has_ended = true;
        } else if (type == NGHTTP2_DATA || type == NGHTTP2_HEADERS) {
            type == NGHTTP2_DATA ? static_cast<void>(streams[id].data += payload)
                                 : take_headers(streams[id], payload);
            streams[id].has_ended = (flags & NGHTTP2_FLAG_END_STREAM) != 0;
        }
    }

    void take_headers(stream& of, std::string_view block)
    {
        for (int flags = 0; (flags & NGHTTP2_HD_INFLATE_FINAL) == 0;) {
            nghttp2_nv field{};
            flags = 0;
            const ssize_t used = nghttp2_hd_inflate_hd2(
                inflater_, &field, &flags, reinterpret_cast<const std::uint8_t*>(block.data()),
                block.size(), 1);
            REQUIRE(used >= 0);
            block.remove_prefix(static_cast<std::size_t>(used));
            if ((flags & NGHTTP2_HD_INFLATE_EMIT) != 0) {
                of.headers[{field.name, field.name + field.namelen}].assign(
                    field.value, field.value + field.valuelen);
            }
        }
        nghttp2_hd_inflate_end_headers(inflater_);
    }

    loop_fixture& test_;
    asio::local::stream_protocol::socket socket_;
    asio::local::stream_protocol::socket other_end_;
    nghttp2_hd_inflater* inflater_ = nullptr;
};

} // namespace act::test
