#include "calls/sockets.hpp"

#include <asio/ip/tcp.hpp>
#include <asio/local/connect_pair.hpp>
#include <asio/local/stream_protocol.hpp>

#include <utility>

namespace bench::calls {

connector::connector(const scenario& setup)
    : wire_{setup.wire},
      tcp_{connect_pairs(wire_ == wire::local ? 0 : setup.connections + setup.gateways)}
{
}

template <>
stream_pair<plain_stream> connector::connect(const asio::any_io_executor& client,
                                             const asio::any_io_executor& server)
{
    if (wire_ == wire::local) {
        asio::local::stream_protocol::socket calling{client};
        asio::local::stream_protocol::socket serving{server};
        asio::local::connect_pair(calling, serving);
        return {std::move(calling), std::move(serving)};
    }
    const auto tcp = asio::ip::tcp::v4();
    const auto next = dealt_++;
    return {{client, tcp, tcp_.clients.at(next).release()},
            {server, tcp, tcp_.servers.at(next).release()}};
}

} // namespace bench::calls
