#include "process.hpp"

namespace simulation {

process::process(stage& on, std::string host)
    : stage_{on},
      random_{on.random},
      id_{on.loop_states.size()},
      host_{std::move(host)},
      loop_{on.world.io(), on.given.limits},
      server_{loop_, rpc_options()},
      listener_{on.net.listen(address_of(host_), server_)}
{
    on.loop_states.emplace_back(loop_.state());
    on.book.event("process", "started", fmt::format("{} on {}", id_, host_));
    count_closes(server_);
}

act::rpc::options process::rpc_options() const
{
    act::rpc::options chosen{.channel = stage_.given.channel,
                             .max_concurrent = stage_.given.max_concurrent,
                             .max_memory = stage_.given.max_memory};
    chosen.channel.connector = stage_.net.connector(host_);
    return chosen;
}

void process::count_closes(act::rpc::methods& connections) const
{
    connections.on_close(
        [&book = stage_.book, host = host_](const act::rpc::peer& other, act::error reason) {
            const std::string detail =
                fmt::format("{} to {}: {}", host, other.remote(), reason.message());
            if (reason == act::errc::malformed || reason == act::errc::too_large) {
                book.breach(fmt::format("bytes were garbled from {}", detail));
            }
            const bool is_reset = reason.category() != act::error_category();
            book.event("connection",
                       is_reset                         ? "reset"
                       : reason == act::errc::timed_out ? "timed out"
                                                        : "closed",
                       detail);
        });
}

void process::drain()
{
    listener_.reset();
    const act::timeout patience = random_.between(0s, 200ms);
    witness seen = watch({.kind = "drain", .timeout = patience});
    const operation_id id = seen.id();
    stage_.book.started(
        id, server_.async_drain(loop_.by_index(std::move(seen), {.timeout = patience})));
}

void process::shut_down()
{
    listener_.reset();
    stage_.book.shut_down(id_);
    loop_.shutdown();
}

void process::check_idle() const
{
    if (const act::statistics counts = loop_.stats(); counts.pending != 0) {
        stage_.book.breach(fmt::format("process {} on {} has {} operations that nobody wants", id_,
                                       host_, counts.pending));
    }
}

void process::check_disconnected() const
{
    if (server_.bytes_in_use() > 64'000) {
        stage_.book.breach(fmt::format("process {} on {} still counts {} bytes", id_, host_,
                                       server_.bytes_in_use()));
    }
    if (server_.connections() != 0) {
        stage_.book.breach(fmt::format("process {} on {} still has connections", id_, host_));
    }
}

} // namespace simulation
