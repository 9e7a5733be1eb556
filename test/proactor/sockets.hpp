// Loopback sockets for tests.
#pragma once

#include "support/fixture.hpp"

#include <asio/ip/tcp.hpp>

#include <array>

namespace act::test {

using namespace std::chrono_literals;
using asio::ip::tcp;

inline tcp::acceptor listen_on_loopback(asio::io_context& io)
{
    return {io, {asio::ip::address_v4::loopback(), 0}};
}

struct connected_pair {
    explicit connected_pair(asio::io_context& io) : near{io}, far{io}
    {
        tcp::acceptor listener = listen_on_loopback(io);
        near.connect(listener.local_endpoint());
        listener.accept(far);
        far.set_option(tcp::no_delay{true});
    }

    [[nodiscard]] asio::mutable_buffer space() { return asio::buffer(received); }

    tcp::socket near;
    tcp::socket far;
    std::array<char, 8> received{};
};

} // namespace act::test
