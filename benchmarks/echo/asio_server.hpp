#pragma once

#include "echo/servers.hpp"

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/write.hpp>

#include <cstddef>
#include <deque>
#include <system_error>

namespace bench::echo {

/// One connection. `Tokens::wrap(socket, handler)` gives the completion token of each operation.
template <class Tokens>
class asio_session {
public:
    asio_session(asio::io_context& io, descriptor& accepted, auto& context)
        : socket_{io, asio::ip::tcp::v4(), accepted.release()}, tokens_{context}
    {
        read();
    }

private:
    auto then(auto next)
    {
        return tokens_.wrap(socket_, [this, next](std::error_code error, std::size_t count) {
            error ? socket_.close() : next(count);
        });
    }

    void read()
    {
        socket_.async_read_some(asio::buffer(bytes_),
                                then([this](std::size_t count) { write(count); }));
    }

    void write(std::size_t count)
    {
        asio::async_write(socket_, asio::buffer(bytes_, count),
                          then([this](std::size_t /*count*/) { read(); }));
    }

    asio::ip::tcp::socket socket_;
    Tokens tokens_;
    block bytes_{};
};

/// Each session makes its `Tokens` from `context`.
template <class Tokens>
void serve_on_asio(asio::io_context& io, sockets& accepted, auto& context)
{
    std::deque<asio_session<Tokens>> sessions;
    for (auto& each : accepted) {
        sessions.emplace_back(io, each, context);
    }
    io.run();
}

} // namespace bench::echo
