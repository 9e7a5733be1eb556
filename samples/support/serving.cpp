#include "support/serving.hpp"

#include <act/rpc/server.hpp>

#include <asio/signal_set.hpp>

#include <csignal>
#include <cstdio>

namespace sample {

command_line& listen_flags::add_to(command_line& flags)
{
    return flags.option("host", "Address to listen on", host_)
        .option("port", "Port to listen on, or 0 for any", port_);
}

void serve(asio::io_context& io, act::proactor& loop, const act::endpoint& bound,
           const std::function<void(act::ticket<void>)>& drain, const inspect_flags& outputs)
{
    const inspection inspected{loop, outputs, bound.to_string()};
    asio::signal_set signals{io, SIGINT, SIGTERM};
    const auto stop = [&] {
        signals.cancel();
        loop.shutdown();
    };
    signals.async_wait([&](std::error_code /*error*/, int /*signal*/) {
        signals.async_wait([&](std::error_code /*error*/, int /*signal*/) { stop(); });
        drain(loop.initiate<void>(loop.by_index([&](act::event<void> /*drained*/) { stop(); },
                                                {.timeout = std::chrono::seconds{5}})));
    });
    fmt::print("listening on {}\n", bound);
    static_cast<void>(std::fflush(stdout));
    io.run();
    inspected.write_files();
}

void serve(asio::io_context& io, act::proactor& loop, act::rpc::server& server,
           const act::endpoint& where, const inspect_flags& outputs)
{
    server.on_close([](const act::rpc::peer& client, act::error reason) {
        if (reason != act::errc::disconnected && reason != act::errc::shut_down &&
            reason != asio::error::connection_reset) {
            fmt::print(stderr, "closed {}: {}\n", client.remote(), reason.message());
        }
    });
    serve(
        io, loop, server.listen(where),
        [&](act::ticket<void> drained) { server.drain(std::move(drained)); }, outputs);
}

} // namespace sample
