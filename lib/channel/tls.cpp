#include "sockets.hpp"

#include <act/channel/tls.hpp>

#include <asio/ip/address.hpp>
#include <asio/ssl/context.hpp>
#include <asio/ssl/error.hpp>
#include <asio/ssl/stream.hpp>

#include <unistd.h>

#include <cerrno>
#include <stdexcept>

namespace act {
namespace {

using ssl_stream = asio::ssl::stream<stream_socket>;

class tls_transport final : public detail::socket_transport<ssl_stream> {
public:
    tls_transport(stream_socket socket, const tls& settings, ssl_stream::handshake_type role)
        : socket_transport{std::move(socket), settings.context()}, role_{role}
    {
    }

    void expect_name(const std::string& name)
    {
        SSL* const session = stream().native_handle();
        std::error_code not_numeric;
        asio::ip::make_address(name, not_numeric);
        // SSL_set1_host takes addresses too, but only a name may be sent as SNI.
        if (name.empty() || SSL_set1_host(session, name.c_str()) != 1 ||
            (not_numeric && SSL_set_tlsext_host_name(session, name.c_str()) != 1)) {
            throw std::invalid_argument{fmt::format("{:?} cannot be a TLS server's name", name)};
        }
    }

    bool async_handshake(const handler& done) override
    {
        role_ == ssl_stream::server ? check_first_byte(done) : shake_hands(done);
        return true;
    }

    // Frames show where a stream was cut, so a missing close_notify is an ordinary end.
    void async_read_some(asio::mutable_buffer into, handler done) override
    {
        stream().async_read_some(
            into, [done = std::move(done)](std::error_code error, std::size_t bytes) {
                done(error == asio::ssl::error::stream_truncated ? asio::error::eof : error, bytes);
            });
    }

private:
    // OpenSSL takes a plain MessagePack-RPC request for the start of a long SSLv2 hello, and waits.
    void check_first_byte(const handler& done)
    {
        stream().next_layer().async_receive(
            asio::buffer(&first_byte_, 1), stream_socket::message_peek,
            [this, done](std::error_code error, std::size_t /*bytes*/) {
                if (!error && first_byte_ != SSL3_RT_HANDSHAKE) {
                    error = explain(errc::malformed, "the peer does not speak TLS");
                }
                error ? done(with_cause(error)) : shake_hands(done);
            });
    }

    void shake_hands(const handler& done)
    {
        stream().async_handshake(role_, [this, done](std::error_code error) {
            done(error ? with_cause(error) : error);
        });
    }

    std::error_code with_cause(std::error_code error)
    {
        const long verdict = SSL_get_verify_result(stream().native_handle());
        return explain(errc::disconnected,
                       fmt::format("the TLS handshake failed: {}",
                                   verdict != X509_V_OK ? X509_verify_cert_error_string(verdict)
                                                        : error.message()));
    }

    ssl_stream::handshake_type role_;
    unsigned char first_byte_ = 0;
};

std::shared_ptr<asio::ssl::context> new_context(asio::ssl::context::method role)
{
    auto context = std::make_shared<asio::ssl::context>(role);
    SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
    // A key with a passphrase must fail, and not wait at the terminal.
    context->set_password_callback([](auto... /*unused*/) { return std::string{}; });
    return context;
}

template <class Load>
void load_file(const char* what, const std::string& file, Load load)
{
    try {
        if (::access(file.c_str(), R_OK) != 0) { // Asio has no text for OpenSSL's system errors.
            throw std::system_error{errno, std::generic_category()};
        }
        load(file);
    } catch (const std::system_error& error) {
        throw std::system_error{error.code(),
                                fmt::format("cannot use the TLS {} {:?}", what, file)};
    }
}

void use_identity(asio::ssl::context& context, const std::string& certificate_file,
                  const std::string& key_file)
{
    load_file("certificate", certificate_file,
              [&](const auto& file) { context.use_certificate_chain_file(file); });
    load_file("key", key_file, [&](const auto& file) {
        context.use_private_key_file(file, asio::ssl::context::pem);
    });
}

void trust(asio::ssl::context& context, const std::string& ca_file)
{
    load_file("authority", ca_file, [&](const auto& file) { context.load_verify_file(file); });
}

} // namespace

tls tls::client(const client_settings& settings)
{
    auto context = new_context(asio::ssl::context::tls_client);
    context->set_verify_mode(asio::ssl::verify_peer);
    settings.ca_file.empty() ? context->set_default_verify_paths()
                             : trust(*context, settings.ca_file);
    if (!settings.certificate_file.empty() || !settings.key_file.empty()) {
        use_identity(*context, settings.certificate_file, settings.key_file);
    }
    return tls{std::move(context), settings.server_name};
}

tls tls::server(const server_settings& settings)
{
    auto context = new_context(asio::ssl::context::tls_server);
    use_identity(*context, settings.certificate_file, settings.key_file);
    // Connections are long-lived, and resumption would skip the check of a client's certificate.
    SSL_CTX_set_num_tickets(context->native_handle(), 0);
    context->set_options(SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(context->native_handle(), SSL_SESS_CACHE_OFF);
    if (!settings.client_ca_file.empty()) {
        trust(*context, settings.client_ca_file);
        context->set_verify_mode(asio::ssl::verify_peer | asio::ssl::verify_fail_if_no_peer_cert);
    }
    return tls{std::move(context)};
}

std::unique_ptr<transport> detail::tls_server_transport(stream_socket socket, const tls& settings)
{
    return std::make_unique<tls_transport>(std::move(socket), settings, ssl_stream::server);
}

std::unique_ptr<transport> detail::tls_client_transport(stream_socket socket, const tls& settings,
                                                        const std::string& host)
{
    auto client = std::make_unique<tls_transport>(std::move(socket), settings, ssl_stream::client);
    client->expect_name(settings.server_name().empty() ? host : settings.server_name());
    return client;
}

} // namespace act
