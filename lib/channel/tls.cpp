#include <act/channel/tls.hpp>

#include <asio/ssl/context.hpp>
#include <fmt/format.h>

#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace act {
namespace {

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

} // namespace act
