// A MessagePack-RPC server with methods that answer at once, later, and with an error.

#include "support/nats.hpp"
#include "support/serving.hpp"

#include <act/rpc.hpp>

#include <cstdint>
#include <map>
#include <string>

namespace {

using act::rpc::value;

std::int64_t add(std::int64_t a, std::int64_t b)
{
    std::int64_t sum = 0;
    if (__builtin_add_overflow(a, b, &sum)) {
        throw act::explain(act::errc::failed, "the sum does not fit 64 bits");
    }
    return sum;
}

std::map<std::string, std::uint64_t> to_map(const act::statistics& counts)
{
    return {{"pending", counts.pending},     {"started", counts.started},
            {"finished", counts.finished},   {"timed_out", counts.timed_out},
            {"cancelled", counts.cancelled}, {"abandoned", counts.abandoned},
            {"stale", counts.stale}};
}

void run(const act::endpoint& where, const sample::nats_flags& broker,
         const sample::inspect_flags& outputs)
{
    asio::io_context io{1};
    act::proactor loop{io};
    act::timer_service timers{loop};
    act::rpc::server server{loop};

    server.bind("echo", [](act::rpc::value_view x) { return x; });
    server.bind("add", add);
    server.bind("fail",
                [](const std::string& text) { throw act::explain(act::errc::failed, text); });
    server.bind("stats", [&] { return to_map(loop.stats()); });

    // The timer is a child of the call, so it ends when the call is cancelled, times out or loses
    // its connection.
    server.bind("sleep", [&](act::ticket<value> call, double ms, value x) {
        const act::options as_child{.parent = call.token()};
        auto wake = [call = std::move(call), x = std::move(x)](act::event<void> slept) mutable {
            slept.error ? std::move(call).fail(slept.error)
                        : std::move(call).complete(std::move(x));
        };
        timers.async_wait(std::chrono::duration<double, std::milli>{ms},
                          loop.by_index(std::move(wake), as_child));
    });

    sample::nats_access nats{io, loop, broker};
    nats.serve(server);
    sample::serve(io, loop, server, where, outputs);
}

} // namespace

int main(int argc, char** argv)
{
    sample::command_line flags{"rpc_server",
                               "Serves echo(x), add(a, b), sleep(ms, x), fail(text) and stats()."};
    sample::listen_flags listen;
    sample::nats_flags broker{.subject = "rpc"};
    sample::inspect_flags outputs;
    broker.add_to(outputs.add_to(flags));
    return listen.add_to(flags).run(argc, argv, [&] { run(listen.where(), broker, outputs); });
}
