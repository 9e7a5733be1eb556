#include "calls/sockets.hpp"

#include <asio/local/connect_pair.hpp>
#include <asio/local/stream_protocol.hpp>

#include <utility>

namespace bench::calls {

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
    using asio::ip::tcp;
    if (!acceptor_) {
        acceptor_.emplace(server, tcp::endpoint{asio::ip::address_v4::loopback(), 0});
    }
    tcp::socket calling{client};
    tcp::socket serving{server};
    calling.connect(acceptor_->local_endpoint());
    acceptor_->accept(serving);
    calling.set_option(tcp::no_delay{true});
    serving.set_option(tcp::no_delay{true});
    return {std::move(calling), std::move(serving)};
}

} // namespace bench::calls
