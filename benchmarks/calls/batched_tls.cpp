// Batched Asio on an `asio::ssl::stream`.

#include "calls/batched_connection.hpp"
#include "calls/contenders.hpp"
#include "calls/framed_ends.hpp"
#include "calls/sockets.hpp"
#include "calls/tls_contexts.hpp"

#include <asio/ssl/stream.hpp>

#include <future>
#include <utility>

namespace bench::calls {

using tls_stream = asio::ssl::stream<plain_stream>;

template <>
stream_pair<tls_stream> connector::connect(const asio::any_io_executor& client,
                                           const asio::any_io_executor& server)
{
    const tls_contexts contexts;
    auto plain = connect<plain_stream>(client, server);
    stream_pair<tls_stream> secure{{std::move(plain.client), *contexts.client},
                                   {std::move(plain.server), *contexts.server}};
    auto accepted =
        std::async(std::launch::async, [&] { secure.server.handshake(tls_stream::server); });
    secure.client.handshake(tls_stream::client);
    accepted.get();
    return secure;
}

void batched_tls(const scenario& setup, demand& calls)
{
    framed_ends<batched_connection<tls_stream>>{setup}.call_back(calls);
}

} // namespace bench::calls
