#pragma once

#include "calls/asio_sides.hpp"
#include "calls/messages.hpp"
#include "calls/scenario.hpp"
#include "calls/shuffler.hpp"
#include "harness/sides.hpp"

#include <act/proactor/proactor.hpp>
#include <act/rpc.hpp>

#include <deque>
#include <optional>
#include <utility>

namespace bench::calls {

/// act's clients, gateways and server for a scenario, connected. The server has the method "echo".
/// All go through the public API, with default settings unless the scenario asks for others.
class act_ends {
public:
    explicit act_ends(const scenario& setup);

    asio_sides& sides() { return sides_; }
    [[nodiscard]] const act::proactor& loop() const { return loop_; }
    std::deque<act::rpc::client>& clients() { return clients_; }
    act::rpc::server& server() { return servers_.front(); }

private:
    using held_reply = std::pair<act::ticket<payload>, payload>;

    void bind_echo(const scenario& setup);

    asio_sides sides_;
    alignas(cache_line) act::proactor loop_{sides_.client()};
    std::deque<act::rpc::client> clients_;
    alignas(cache_line) act::proactor server_loop_{sides_.server()};
    std::deque<act::rpc::client> upstreams_;
    std::optional<shuffler<held_reply>> shuffler_;
    // Closed first, so that TIME_WAIT holds the server's one port and not the clients' thousands.
    std::deque<act::rpc::server> servers_;
};

} // namespace bench::calls
