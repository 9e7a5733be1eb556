#pragma once

#include <act/asio.hpp>

#include <memory>
#include <string>

namespace ACT_ASIO_NAMESPACE::ssl {
class context;
}

namespace act {

/// TLS settings, loaded once and shared by any number of connections and threads. TLS 1.2 is the
/// oldest version allowed. The default value means no TLS. Files are PEM.
class tls {
public:
    struct client_settings {
        /// Whom to trust. Empty for the system's authorities.
        std::string ca_file = {};
        /// For a server that asks for a client certificate.
        std::string certificate_file = {};
        std::string key_file = {};
        /// The name that the server's certificate must have. Empty for the host that is dialled.
        std::string server_name = {};
    };

    struct server_settings {
        std::string certificate_file = {};
        std::string key_file = {};
        /// If given, every client must show a certificate from this authority.
        std::string client_ca_file = {};
    };

    tls() noexcept = default;

    /// Uses a context as it is. A client still has OpenSSL match the server's name, which counts
    /// only if the context verifies peers.
    explicit tls(std::shared_ptr<asio::ssl::context> context, std::string server_name = {}) noexcept
        : context_{std::move(context)}, server_name_{std::move(server_name)}
    {
    }

    /// Verifies the server's certificate and name. Throws if a file cannot be used, and names it.
    [[nodiscard]] static tls client(const client_settings& settings);
    [[nodiscard]] static tls client() { return client(client_settings{}); }
    /// Throws in the same way, as for a key that does not match its certificate.
    [[nodiscard]] static tls server(const server_settings& settings);

    /// The same settings, for a client of a protocol whose server sends one line in the clear
    /// before the handshake. The line ends with `\n` and has at most 1 MiB. It becomes the
    /// connection's first input, and nothing has authenticated it. Other bytes before the handshake
    /// are an error.
    [[nodiscard]] tls after_first_line() const
    {
        tls changed = *this;
        changed.awaits_first_line_ = true;
        return changed;
    }

    explicit operator bool() const noexcept { return context_ != nullptr; }
    [[nodiscard]] asio::ssl::context& context() const noexcept { return *context_; }
    [[nodiscard]] const std::string& server_name() const noexcept { return server_name_; }
    [[nodiscard]] bool awaits_first_line() const noexcept { return awaits_first_line_; }

private:
    std::shared_ptr<asio::ssl::context> context_;
    std::string server_name_;
    bool awaits_first_line_ = false;
};

} // namespace act
