#include "channel/alpn.hpp"
#include "channel/read_file.hpp"

#include <act/channel/tls.hpp>
#include <act/core/error.hpp>

#include <act/asio.hpp>

#include ACT_ASIO_HEADER(ssl/context.hpp)
#include ACT_ASIO_HEADER(ssl/error.hpp)
#include <fmt/format.h>
#include <openssl/pem.h>

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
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
        const std::string text = detail::read_file(file);
        load(asio::buffer(text));
    } catch (const asio_system_error& error) {
        throw system_error{error.code(), fmt::format("cannot use the TLS {} {:?}", what, file)};
    }
}

[[noreturn]] void throw_openssl_error(int library, int reason)
{
    ERR_clear_error();
    throw system_error{
        {static_cast<int>(ERR_PACK(library, 0, reason)), asio::error::get_ssl_category()}};
}

void use_identity(asio::ssl::context& context, const std::string& certificate_file,
                  const std::string& key_file)
{
    load_file("certificate", certificate_file,
              [&](asio::const_buffer text) { context.use_certificate_chain(text); });
    load_file("key", key_file, [&](asio::const_buffer text) {
        context.use_private_key(text, asio::ssl::context::pem);
        // OpenSSL has compared the two only if they are of one algorithm.
        if (SSL_CTX_check_private_key(context.native_handle()) != 1) {
            throw_openssl_error(ERR_LIB_X509, X509_R_KEY_VALUES_MISMATCH);
        }
    });
}

/// False if the text has none. Asio's function for this passes over trust settings and CRLs.
bool add_authorities(asio::ssl::context& context, asio::const_buffer text)
{
    const std::unique_ptr<BIO, int (*)(BIO*)> input{
        BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), &BIO_free};
    char no_passphrase = '\0';
    STACK_OF(X509_INFO)* const found =
        PEM_X509_INFO_read_bio(input.get(), nullptr, nullptr, &no_passphrase);
    X509_STORE* const store = SSL_CTX_get_cert_store(context.native_handle());
    bool has_any = false;
    for (int index = 0; index < sk_X509_INFO_num(found); ++index) {
        const X509_INFO& each = *sk_X509_INFO_value(found, index);
        has_any |= each.x509 != nullptr && X509_STORE_add_cert(store, each.x509) == 1;
        has_any |= each.crl != nullptr && X509_STORE_add_crl(store, each.crl) == 1;
    }
    sk_X509_INFO_pop_free(found, X509_INFO_free);
    ERR_clear_error();
    return has_any;
}

void trust(asio::ssl::context& context, const std::string& ca_file)
{
    load_file("authority", ca_file, [&](asio::const_buffer text) {
        if (!add_authorities(context, text)) {
            throw_openssl_error(ERR_LIB_X509, X509_R_NO_CERTIFICATE_OR_CRL_FOUND);
        }
    });
}

/// A system may have a file of authorities, a folder of them, or both.
void trust_system(asio::ssl::context& context)
{
    const char* const chosen = ::secure_getenv(X509_get_default_cert_file_env());
    const std::string file = chosen != nullptr ? chosen : X509_get_default_cert_file();
    if (::access(file.c_str(), R_OK) == 0 && !std::filesystem::is_directory(file)) {
        const std::string text = detail::read_file(file);
        add_authorities(context, asio::buffer(text));
    }
    SSL_CTX_set_default_verify_dir(context.native_handle());
    SSL_CTX_set_default_verify_store(context.native_handle());
}

} // namespace

tls tls::client(const client_settings& settings)
{
    auto context = new_context(asio::ssl::context::tls_client);
    context->set_verify_mode(asio::ssl::verify_peer);
    settings.ca_file.empty() ? trust_system(*context) : trust(*context, settings.ca_file);
    if (!settings.certificate_file.empty() || !settings.key_file.empty()) {
        use_identity(*context, settings.certificate_file, settings.key_file);
    }
    return tls{std::move(context), settings.server_name};
}

tls tls::server(const server_settings& settings)
{
    auto context = new_context(asio::ssl::context::tls_server);
    use_identity(*context, settings.certificate_file, settings.key_file);
    detail::answer_alpn(context->native_handle());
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
