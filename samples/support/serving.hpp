// What the sample servers share: where they listen, and how they stop.
#pragma once

#include "support/command_line.hpp"
#include "support/inspection.hpp"

#include <act/channel/endpoint.hpp>
#include <act/proactor/proactor.hpp>

#include <asio/io_context.hpp>

#include <cstdint>
#include <functional>
#include <string>

namespace act::rpc {
class server;
}

namespace sample {

/// `--host` and `--port`.
class listen_flags {
public:
    command_line& add_to(command_line& flags);

    [[nodiscard]] act::endpoint where() const { return {host_, port_}; }

private:
    std::string host_ = "127.0.0.1";
    std::uint16_t port_ = 0;
};

/// Prints `listening on HOST:PORT`, and runs until SIGINT or SIGTERM. Then it gives `drain` five
/// seconds, or until a second signal, before it shuts the loop down. It is under `inspection`.
void serve(asio::io_context& io, act::proactor& loop, const act::endpoint& bound,
           const std::function<void(act::ticket<void>)>& drain, const inspect_flags& outputs = {});

/// The same for an RPC server, which also reports on stderr each connection that ends in a fault.
void serve(asio::io_context& io, act::proactor& loop, act::rpc::server& server,
           const act::endpoint& where, const inspect_flags& outputs = {});

} // namespace sample
