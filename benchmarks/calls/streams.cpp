// One call whose reply is a long run of items. The hand-written server writes a batch of frames
// whenever the last has gone, which is all the back-pressure it needs for a connection of its own.

#include "calls/act_ends.hpp"
#include "calls/asio_sides.hpp"
#include "calls/batched_connection.hpp"
#include "calls/contenders.hpp"
#include "calls/frame.hpp"
#include "calls/messages.hpp"
#include "calls/sockets.hpp"
#include "harness/check.hpp"

#include <act/proactor/spawn.hpp>

#include <asio/write.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

namespace bench::calls {
namespace {

constexpr std::size_t batch_bytes = std::size_t{128} * 1024;

/// Checks and counts the items.
class item_sink {
public:
    item_sink(const scenario& setup, trial& run) : expected_{setup.size}, run_{&run} {}

    void take(std::string_view item)
    {
        expected_.check_reply(taken_++, item);
        count();
    }

    void count() { wants_more_ = run_->count(); }

    void run(asio_sides& sides) const
    {
        sides.serve_during([&] {
            while (wants_more_) {
                sides.step_client();
            }
        });
    }

private:
    bytes_message expected_;
    trial* run_;
    std::uint64_t taken_ = 0;
    bool wants_more_ = true;
};

class alignas(cache_line) ticket_source {
public:
    explicit ticket_source(const scenario& setup) : items_{setup.size}, item_size_{setup.size} {}

    void open(act::ticket<std::string> stream)
    {
        constexpr std::size_t default_capacity = 1024;
        stream_ = std::move(stream);
        // As the manual advises for large items.
        stream_.set_capacity(std::min(default_capacity, 8 * batch_bytes / item_size_));
        stream_.on_room([this] { fill(); });
        fill();
    }

private:
    void fill()
    {
        while (stream_.emit(std::string{items_.request(sent_)}) == act::emitted::accepted) {
            ++sent_;
        }
    }

    bytes_message items_;
    std::size_t item_size_;
    act::ticket<std::string> stream_;
    std::uint64_t sent_ = 0;
};

class alignas(cache_line) frame_source {
public:
    frame_source(const scenario& setup, plain_stream socket)
        : items_{setup.size}, socket_{std::move(socket)}
    {
        write_batch();
    }

private:
    void write_batch()
    {
        batch_.clear();
        while (batch_.size() < batch_bytes) {
            append_frame(batch_, 0, items_.request(sent_++));
        }
        asio::async_write(socket_, asio::buffer(batch_),
                          [this](std::error_code error, std::size_t /*count*/) {
                              check(error);
                              write_batch();
                          });
    }

    bytes_message items_;
    plain_stream socket_;
    std::string batch_;
    std::uint64_t sent_ = 0;
};

constexpr act::rpc::method<act::rpc::stream<std::string>()> download{"download"};
constexpr act::rpc::method<void(act::rpc::stream<std::string>)> upload{"upload"};

/// Runs `caller` for as long as `sink` wants items.
void run_caller(act_ends& ends, const item_sink& sink, asio::awaitable<void> caller)
{
    act::spawn(ends.loop(), {.timeout = deadline}, std::move(caller),
               ends.loop().by_index([](const act::event<void>& done) { check(done.error); }));
    sink.run(ends.sides());
}

asio::awaitable<void> read_all(act::rpc::peer callee, item_sink& sink)
{
    const auto items = co_await callee.async_call(download);
    while (const auto item = co_await items.async_next()) {
        sink.take(*item);
    }
}

asio::awaitable<void> write_all(act::rpc::peer callee, std::size_t size, item_sink& sink)
{
    bytes_message items{size};
    const auto out = co_await callee.async_call(upload);
    for (std::uint64_t sent = 0;; ++sent) {
        co_await out.async_write(items.request(sent));
        sink.count();
    }
}

} // namespace

void act_typed_stream(const scenario& setup, trial& run)
{
    item_sink sink{setup, run};
    act_ends ends{setup};
    ends.server().bind(download,
                       [&](act::rpc::stream_writer<std::string> out) -> asio::awaitable<void> {
                           bytes_message items{setup.size};
                           for (std::uint64_t sent = 0;; ++sent) {
                               co_await out.async_write(items.request(sent));
                           }
                       });
    run_caller(ends, sink, read_all(ends.clients().front(), sink));
}

// The items are counted as they are written, which is at most one window ahead of the method.
void act_upload(const scenario& setup, trial& run)
{
    item_sink sink{setup, run};
    act_ends ends{setup};
    ends.server().bind(upload,
                       [&](act::rpc::stream_reader<std::string> in) -> asio::awaitable<void> {
                           bytes_message expected{setup.size};
                           std::uint64_t taken = 0;
                           while (const auto item = co_await in.async_next()) {
                               expected.check_reply(taken++, *item);
                           }
                       });
    run_caller(ends, sink, write_all(ends.clients().front(), setup.size, sink));
}

void act_stream(const scenario& setup, trial& run)
{
    item_sink sink{setup, run};
    act_ends ends{setup};
    ticket_source source{setup};
    ends.server().bind("items",
                       [&](act::ticket<std::string> stream) { source.open(std::move(stream)); });
    const auto on_item = [&](const act::event<std::string>& item) {
        check(item.error);
        sink.take(item.value);
    };
    ends.clients().front().async_call<std::string>(
        "items", std::tuple{}, ends.loop().by_index(on_item, {.timeout = deadline}));
    sink.run(ends.sides());
}

void batched_stream(const scenario& setup, trial& run)
{
    item_sink sink{setup, run};
    asio_sides sides{setup};
    auto sockets = connector{setup}.connect<plain_stream>(sides.client(), sides.server());
    frame_source source{setup, std::move(sockets.server)};
    batched_connection<plain_stream> client{std::move(sockets.client)};
    client.receive([&](std::uint32_t /*id*/, std::string_view item) { sink.take(item); });
    sink.run(sides);
}

} // namespace bench::calls
