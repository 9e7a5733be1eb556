#pragma once

// The client and server that Asio users write by hand, over any `Connection` that has
// `send(id, body)` and `receive(on_frame)`.

#include "calls/asio_sides.hpp"
#include "calls/echo.hpp"
#include "calls/window.hpp"
#include "harness/check.hpp"
#include "harness/trial.hpp"

#include <asio/ip/tcp.hpp>
#include <asio/steady_timer.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <system_error>
#include <unordered_map>
#include <utility>

namespace bench::calls {

using asio::ip::tcp;

/// The two ends of a loopback connection, with Nagle's algorithm off.
struct socket_pair {
    explicit socket_pair(asio_sides& sides) : server{sides.server}, client{sides.client}
    {
        tcp::acceptor acceptor{sides.server, {asio::ip::address_v4::loopback(), 0}};
        client.connect(acceptor.local_endpoint());
        acceptor.accept(server);
        server.set_option(tcp::no_delay{true});
        client.set_option(tcp::no_delay{true});
    }

    tcp::socket server;
    tcp::socket client;
};

template <class Connection>
class echo_server {
public:
    explicit echo_server(tcp::socket socket) : connection_{std::move(socket)}
    {
        connection_.receive(
            [this](std::uint32_t id, std::string_view body) { connection_.send(id, body); });
    }

private:
    Connection connection_;
};

/// A map from id to callback, and a timer for each call.
template <class Connection>
class map_client {
public:
    using callback = std::function<void(std::error_code, const payload&)>;

    map_client(asio::io_context& io, tcp::socket socket) : io_{&io}, connection_{std::move(socket)}
    {
        connection_.receive(
            [this](std::uint32_t id, std::string_view body) { finish(id, {}, to_payload(body)); });
    }

    void async_call(std::string_view request, callback on_reply)
    {
        const auto id = next_id_++;
        auto& timer = pending_.try_emplace(id, *io_, std::move(on_reply)).first->second.timer;
        timer.async_wait([this, id](std::error_code cancelled) {
            if (!cancelled) {
                finish(id, std::make_error_code(std::errc::timed_out), {});
            }
        });
        connection_.send(id, request);
    }

private:
    struct pending_call {
        pending_call(asio::io_context& io, callback handler)
            : timer{io, deadline}, on_reply{std::move(handler)}
        {
        }

        asio::steady_timer timer;
        callback on_reply;
    };

    void finish(std::uint32_t id, std::error_code error, const payload& reply)
    {
        // Destroying the entry cancels its timer.
        if (const auto entry = pending_.extract(id)) {
            entry.mapped().on_reply(error, reply);
        }
    }

    asio::io_context* io_;
    Connection connection_;
    std::unordered_map<std::uint32_t, pending_call> pending_;
    std::uint32_t next_id_ = 0;
};

template <class Connection>
class framed_echo {
public:
    framed_echo(trial& run, std::size_t in_flight) : calls_{run, in_flight} {}

    void run()
    {
        for (std::size_t i = 0; i < calls_.size(); ++i) {
            call();
        }
        sides_.run();
        calls_.check_drained();
    }

private:
    void call()
    {
        const auto number = calls_.next_call();
        const auto request = payload_of(number);
        client_.async_call(view_of(request),
                           [this, number](std::error_code error, const payload& reply) {
                               check(error);
                               if (calls_.replied(number, reply)) {
                                   call();
                               } else if (calls_.drained()) {
                                   sides_.client.stop();
                               }
                           });
    }

    asio_sides sides_;
    socket_pair sockets_{sides_};
    alignas(cache_line) echo_server<Connection> server_{std::move(sockets_.server)};
    alignas(cache_line) map_client<Connection> client_{sides_.client, std::move(sockets_.client)};
    window calls_;
};

} // namespace bench::calls
