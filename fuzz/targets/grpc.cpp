// What the project itself parses of gRPC: the text of headers, and the messages on a stream.
// nghttp2 frames them here, so that the input is spent on those.
//
// A step's bytes are lines of `NAME:VALUE`, an empty line, and a body. The first stream gets the
// steps until one has the action `e` (its end) or `r` (a reset), and then the next stream does.

#include "support/ledger.hpp"
#include "support/script.hpp"
#include "support/scripted_peer.hpp"
#include "targets.hpp"

#include "grpc/headers.hpp"

#include <act/grpc.hpp>

#include <google/protobuf/wrappers.pb.h>

#include <array>

namespace act::fuzz {
namespace {

using bytes_message = google::protobuf::BytesValue;

/// Writes the frames of one end of a connection.
class frame_writer {
public:
    explicit frame_writer(scripted_peer& to) : to_{to}
    {
        require(nghttp2_hd_deflate_new(&deflater_, 4096) == 0, "there is memory");
    }

    frame_writer(const frame_writer&) = delete;
    frame_writer& operator=(const frame_writer&) = delete;
    ~frame_writer() { nghttp2_hd_deflate_del(deflater_); }

    void write(char type, char flags, std::uint8_t stream, std::string_view payload)
    {
        const std::size_t size = std::min<std::size_t>(payload.size(), 16'384);
        const std::array head{
            '\0', static_cast<char>(size >> 8), static_cast<char>(size), type, flags, '\0', '\0',
            '\0', static_cast<char>(stream)};
        to_.send({head.data(), head.size()});
        to_.send(payload.substr(0, size));
    }

    void play(const std::vector<step>& steps)
    {
        std::uint8_t stream = 1;
        for (const step& next : steps) {
            std::string_view rest = next.bytes;
            grpc::detail::header_list headers;
            while (!rest.empty() && !rest.starts_with('\n')) {
                const std::string_view line = rest.substr(0, rest.find('\n'));
                const std::size_t colon = std::min(line.find(':', 1), line.size());
                headers.add_view(line.substr(0, colon),
                                 line.substr(std::min(colon + 1, line.size())));
                rest.remove_prefix(std::min(line.size() + 1, rest.size()));
            }
            const std::string_view body = rest.substr(rest.empty() ? 0 : 1);
            const char ends = next.action == 'e' ? NGHTTP2_FLAG_END_STREAM : 0;
            if (headers.size() != 0) {
                write_headers(stream, headers, body.empty() ? ends : '\0');
            }
            if (headers.size() == 0 || !body.empty()) {
                write(NGHTTP2_DATA, ends, stream, body);
            }
            if (next.action == 'r') {
                write(NGHTTP2_RST_STREAM, 0, stream, {"\0\0\0\x08", 4});
            }
            if (next.action == 'e' || next.action == 'r') {
                stream += 2;
            }
            to_.settle();
        }
        to_.hang_up();
        to_.settle();
    }

private:
    void write_headers(std::uint8_t stream, const grpc::detail::header_list& headers, char ends)
    {
        std::string block(nghttp2_hd_deflate_bound(deflater_, headers.data(), headers.size()),
                          '\0');
        const ssize_t size =
            nghttp2_hd_deflate_hd(deflater_, reinterpret_cast<std::uint8_t*>(block.data()),
                                  block.size(), headers.data(), headers.size());
        require(size >= 0, "headers fit their bound");
        block.resize(static_cast<std::size_t>(size));
        write(NGHTTP2_HEADERS, static_cast<char>(ends | NGHTTP2_FLAG_END_HEADERS), stream, block);
    }

    scripted_peer& to_;
    nghttp2_hd_deflater* deflater_ = nullptr;
};

asio::awaitable<void> echo_items(rpc::stream_reader<bytes_message> in,
                                 rpc::stream_writer<bytes_message> out)
{
    while (const std::optional<bytes_message> next = co_await in.async_next(asio::use_awaitable)) {
        co_await out.async_write(*next, asio::use_awaitable);
    }
}

} // namespace

void serve_grpc(std::string_view input)
{
    const google::protobuf::LogSilencer quiet;
    asio::io_context io;
    scripted_peer far{io};
    const proactor loop{io};
    {
        rpc::server server{loop,
                           grpc::speaking({.channel = {.max_message = 100'000}}, {.gzip = true})};
        const grpc::health health{server};
        grpc::enable_reflection(server);
        server.bind("chat", echo_items);
        server.bind("echo", [](const rpc::request& call, const bytes_message& given) {
            grpc::send_initial_metadata(call, call.metadata);
            if (given.value().starts_with('!')) {
                throw explain(errc::aborted, given.value());
            }
            return given;
        });
        server.adopt(far.connect());
        far.send(NGHTTP2_CLIENT_MAGIC);
        frame_writer client{far};
        client.write(NGHTTP2_SETTINGS, 0, 0, "");
        client.play(read_script(input));
    }
    far.settle();
    ledger{}.require_all_ended(loop);
}

void call_grpc(std::string_view input)
{
    const google::protobuf::LogSilencer quiet;
    asio::io_context io;
    scripted_peer far{io};
    ledger calls;
    const proactor loop{io};
    {
        const rpc::client client{loop, "fuzz:1",
                                 grpc::speaking({.channel = {.max_message = 100'000,
                                                             .reconnect = false,
                                                             .connector = [&](const auto&...) {
                                                                 return far.connect();
                                                             }}})};
        const rpc::reply_metadata beside;
        const std::tuple<bytes_message> request;
        client.with(beside).async_call<bytes_message>(
            "echo", request, loop.by_index(calls.handler<bytes_message>()));
        const auto read_all = [&]() -> asio::awaitable<void> {
            const auto items = co_await client.async_call<rpc::stream_reader<bytes_message>>(
                "items", request, asio::use_awaitable);
            while (const std::optional<bytes_message> next =
                       co_await items.async_next(asio::use_awaitable)) {
                require(next->value().size() <= 100'000, "no item is over the limit");
            }
        };
        spawn(loop, {}, read_all, loop.by_index(calls.handler<void>()));
        frame_writer server{far};
        server.write(NGHTTP2_SETTINGS, 0, 0, "");
        far.settle();
        server.play(read_script(input));
    }
    far.settle();
    calls.require_all_ended(loop);
}

} // namespace act::fuzz
