// A camera publishes frames from a pool. A recorder must have them all, so it pushes back; a
// display wants only the newest. The same two run in this process, or in another one with
// --connect. With --nats the frames go through a broker.

#include "support/command_line.hpp"
#include "support/nats.hpp"

#include <act/rpc.hpp>
#include <act/rpc/topics.hpp>

#include <asio/io_context.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <future>
#include <stdexcept>
#include <thread>

namespace {

using namespace std::chrono_literals;

constexpr act::buffer_settings frame_pool{.max_size = std::size_t{100} * 1024, .blocks = 16};

void require(act::error error)
{
    if (error) {
        throw act::system_error{error};
    }
}

/// Waits for its subscribers, and fills each frame with its number.
void film(const act::topic<act::buffer>& frames, std::uint64_t count, std::size_t subscribers)
{
    while (frames.subscribers() < subscribers) {
        std::this_thread::sleep_for(1ms);
    }
    for (std::uint64_t number = 0; number < count; ++number) {
        act::loaned_buffer frame;
        require(frames.loan(frame_pool.max_size, frame));
        std::ranges::fill(frame.bytes(), static_cast<std::byte>(number));
        require(frames.publish(std::move(frame)));
    }
    frames.close();
}

template <class Transport>
act::subscriber<act::buffer> view(const act::initiator& loop, const Transport& transport,
                                  const char* name, const act::subscriber_options& chosen)
{
    const act::subscriber<act::buffer> viewer{loop, transport, "frames", chosen};
    viewer.async_subscribe(loop.by_index([viewer, name, number = std::uint64_t{0}](
                                             act::event<act::message<act::buffer>> got) mutable {
        require(got.error);
        number += got.value.missed;
        if (!got.more) {
            fmt::print("{}: {} frames, {} dropped\n", name, viewer.stats().received,
                       viewer.stats().dropped());
        } else if (got.value.data.size() != frame_pool.max_size ||
                   got.value.data.bytes().back() != static_cast<std::byte>(number++)) {
            throw std::runtime_error{"a frame is not the one that the gaps foretold"};
        }
    }));
    return viewer;
}

template <class Transport>
auto start_viewers(const act::initiator& loop, const Transport& transport)
{
    return std::array{view(loop, transport, "recorder", {.queue_size = 8, .buffers = frame_pool}),
                      view(loop, transport, "display",
                           {.queue_size = 1,
                            .when_full = act::overflow::overwrite_oldest,
                            .time_to_live = 100ms})};
}

void run_both(std::uint64_t count)
{
    const act::bus bus;
    act::thread_group viewers{"viewers", {.driver = act::driven_by::spin_once}};
    start_viewers(viewers.loop(), bus);
    auto camera = std::async(std::launch::async, film, bus.open("frames", frame_pool), count, 2);
    try {
        while (viewers.loop().stats().pending != 0) {
            viewers.spin_once(1s);
        }
    } catch (...) {
        bus.close(); // The camera may be waiting for a viewer.
        throw;
    }
    camera.get();
}

void run_viewers(const std::string& address)
{
    asio::io_context io;
    const act::proactor loop{io};
    const act::rpc::client client{loop, address};
    start_viewers(loop, act::rpc::remote_topics{client});
    io.run();
}

void run_camera(const std::string& address, std::uint64_t count)
{
    const auto frames = act::bus{}.open("frames", frame_pool);
    asio::io_context io;
    const act::proactor loop{io};
    act::rpc::server server{loop};
    act::rpc::exported_topics exported{loop, server};
    exported.add(frames, {.allow_push_back = true});
    fmt::print("listening on {}\n", server.listen(address));
    std::fflush(stdout);

    // The last frames are still on their way when filming ends, so the viewers hang up first.
    bool filming = true;
    int peers = 0;
    const auto stop_if_done = [&] {
        if (!filming && peers == 0) {
            loop.shutdown();
        }
    };
    server.on_open([&](const act::rpc::peer&) { ++peers; });
    server.on_close([&](const act::rpc::peer&, act::error) {
        --peers;
        stop_if_done();
    });
    act::thread_pool camera{loop, {.threads = 1}};
    camera.async_run([frames, count] { film(frames, count, 2); },
                     loop.by_index([&](act::event<void> filmed) {
                         require(filmed.error);
                         filming = false;
                         stop_if_done();
                     }));
    io.run();
}

/// A broker tells a publisher nothing of its subscribers, so the viewers must be there first.
void run_on_nats(const sample::nats_flags& broker, const std::string& only, std::uint64_t count)
{
    asio::io_context io;
    const act::proactor loop{io};
    sample::nats_access nats{io, loop, broker};
    if (only != "camera") {
        for (const auto& viewer : start_viewers(loop, nats.topics())) {
            while (!viewer.is_ready()) {
                io.run_one();
            }
        }
    }
    if (only == "viewers") {
        fmt::print("ready\n");
        std::fflush(stdout);
        io.run();
        return;
    }
    const auto frames = act::bus{}.open("frames", frame_pool);
    nats.publish(frames, {.queue_size = 8});
    auto camera = std::async(std::launch::async, film, frames, count, 0);
    try {
        io.run();
    } catch (...) {
        frames.close(); // The camera may be waiting for the broker.
        throw;
    }
    camera.get();
}

} // namespace

int main(int argc, char** argv)
{
    std::uint64_t count = 1000;
    std::string listen;
    std::string connect;
    std::string only;
    sample::nats_flags broker{.subject = "topics"};
    sample::command_line flags{"topics", "Publishes frames to a recorder and a display."};
    return broker.add_to(flags)
        .option("only", "With --nats, be only the `camera` or the `viewers`", only)
        .option("count", "How many frames to publish", count)
        .option("listen", "Be only the camera, at this address", listen)
        .option("connect", "Be only the viewers, of the camera at this address", connect)
        .run(argc, argv, [&] {
            if (!listen.empty() && !connect.empty()) {
                throw std::invalid_argument{"give --listen or --connect, not both"};
            }
            const bool on_nats = !broker.url.empty();
            if (on_nats && !(listen.empty() && connect.empty())) {
                throw std::invalid_argument{"with --nats, give --only for one side"};
            }
            if (!only.empty() && !(on_nats && (only == "camera" || only == "viewers"))) {
                throw std::invalid_argument{"--only takes camera or viewers, and needs --nats"};
            }
            if (on_nats) {
                run_on_nats(broker, only, count);
            } else if (!listen.empty()) {
                run_camera(listen, count);
            } else if (!connect.empty()) {
                run_viewers(connect);
            } else {
                run_both(count);
            }
        });
}
