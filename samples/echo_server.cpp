// An ordinary Asio echo server. Its only change is `loop.with`, which gives each read and write a
// deadline, with no timer for each connection.

#include "support/serving.hpp"

#include <act/act.hpp>

#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/redirect_error.hpp>
#include <asio/steady_timer.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/write.hpp>

#include <array>
#include <chrono>

namespace {

using asio::use_awaitable;
using asio::ip::tcp;

class echo_server {
public:
    echo_server(act::proactor& loop, const tcp::endpoint& where, act::timeout patience)
        : loop_{loop}, patience_{patience}, acceptor_{loop.get_executor(), where}, reads_{loop}
    {
        asio::co_spawn(loop.get_executor(), accept(), asio::detached);
    }

    [[nodiscard]] tcp::endpoint where() const { return acceptor_.local_endpoint(); }

    /// Stops reading. What was read is still written back.
    void drain(act::ticket<void> drained)
    {
        drained_ = std::move(drained);
        acceptor_.close();
        reads_.async_close([this](std::error_code /*error*/) { report_if_drained(); });
    }

private:
    asio::awaitable<void> accept()
    {
        while (acceptor_.is_open()) {
            act::asio_error_code error;
            tcp::socket socket =
                co_await acceptor_.async_accept(asio::redirect_error(use_awaitable, error));
            if (!error) {
                ++sessions_;
                asio::co_spawn(loop_.get_executor(), echo(std::move(socket)),
                               [this](const std::exception_ptr& /*why it ended*/) {
                                   --sessions_;
                                   report_if_drained();
                               });
            } else if (acceptor_.is_open()) { // Out of descriptors, most likely.
                asio::steady_timer pause{loop_.get_executor(), std::chrono::milliseconds{100}};
                co_await pause.async_wait(use_awaitable);
            }
        }
    }

    // The coroutine owns the socket, so the socket outlives any operation that can be cancelled.
    asio::awaitable<void> echo(tcp::socket socket)
    {
        socket.set_option(tcp::no_delay{true});
        std::array<char, 4096> bytes{};
        for (;;) {
            const std::size_t size = co_await socket.async_read_some(
                asio::buffer(bytes),
                loop_.with({.timeout = patience_, .group = reads_, .label = "read"},
                           use_awaitable));
            co_await asio::async_write(
                socket, asio::buffer(bytes, size),
                loop_.with({.timeout = patience_, .label = "write"}, use_awaitable));
        }
    }

    void report_if_drained()
    {
        if (sessions_ == 0) {
            std::move(drained_).complete(); // Empty, and so harmless, before a drain.
        }
    }

    act::proactor& loop_;
    act::timeout patience_;
    tcp::acceptor acceptor_;
    std::size_t sessions_ = 0;
    act::ticket<void> drained_;
    act::group reads_;
};

void run(const act::endpoint& where, std::chrono::milliseconds patience)
{
    asio::io_context io{1};
    act::proactor loop{io};
    const auto addresses = tcp::resolver{io}.resolve(where.host(), std::to_string(where.port()));
    echo_server server{loop, addresses.begin()->endpoint(), patience};
    sample::serve(io, loop, server.where(),
                  [&](act::ticket<void> drained) { server.drain(std::move(drained)); });
}

} // namespace

int main(int argc, char** argv)
{
    sample::command_line flags{"echo_server", "Echoes TCP, and drops a client that goes quiet."};
    sample::listen_flags listen;
    unsigned timeout = 30'000;
    return listen.add_to(flags)
        .option("timeout", "Milliseconds that a read or write may take", timeout, 1)
        .run(argc, argv, [&] { run(listen.where(), std::chrono::milliseconds{timeout}); });
}
