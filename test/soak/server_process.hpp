#pragma once

#include "support/child_process.hpp"

#include <act/channel/endpoint.hpp>

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>

#include <optional>

namespace act::soak {

/// A server in a process of its own, on a port that stays its own across restarts.
class server_process {
public:
    explicit server_process(asio::io_context& io) : reservation_{io, asio::ip::tcp::v4()}
    {
        // A socket that is bound and does not listen keeps others off, and lets the server on.
        reservation_.set_option(asio::socket_base::reuse_address{true});
        reservation_.bind({asio::ip::address_v4::loopback(), 0});
        restart();
    }

    /// Kills it, if it runs, and waits until the next one listens.
    void restart()
    {
        process_.emplace(
            std::vector<std::string>{"/proc/self/exe", "--serve", address().to_string()});
        process_->read_line();
    }

    [[nodiscard]] endpoint address() const { return reservation_.local_endpoint(); }
    [[nodiscard]] test::child_process& process() { return *process_; }

private:
    asio::ip::tcp::socket reservation_;
    std::optional<test::child_process> process_;
};

} // namespace act::soak
