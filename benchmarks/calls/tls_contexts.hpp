#pragma once

#include <memory>
#include <string>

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
    /// The same identity, for peers that make their own contexts.
    std::string certificate_pem;
    std::string key_pem;
};

} // namespace bench::calls
