#pragma once

#include <memory>

namespace asio::ssl {
class context;
}

namespace bench::calls {

/// A server with a new certificate for `server_name`, and a client that trusts only that.
struct tls_contexts {
    static constexpr auto server_name = "localhost";

    tls_contexts();

    std::shared_ptr<asio::ssl::context> client;
    std::shared_ptr<asio::ssl::context> server;
};

} // namespace bench::calls
