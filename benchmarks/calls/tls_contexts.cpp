#include "calls/tls_contexts.hpp"

#include "harness/check.hpp"

#include <asio/ssl/context.hpp>
#include <openssl/pem.h>
#include <openssl/x509.h>

namespace bench::calls {
namespace {

using owned_key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using owned_certificate = std::unique_ptr<X509, decltype(&X509_free)>;

owned_certificate self_signed(EVP_PKEY* key)
{
    constexpr long hour = 3600;
    owned_certificate made{X509_new(), X509_free};
    X509_NAME* const name = X509_get_subject_name(made.get());
    X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                               reinterpret_cast<const unsigned char*>(tls_contexts::server_name),
                               -1, -1, 0);
    X509_set_issuer_name(made.get(), name);
    X509_gmtime_adj(X509_getm_notBefore(made.get()), -hour);
    X509_gmtime_adj(X509_getm_notAfter(made.get()), hour);
    X509_set_pubkey(made.get(), key);
    check(X509_sign(made.get(), key, EVP_sha256()) > 0, "cannot sign a certificate");
    return made;
}

template <class Write>
std::string text_of(Write write)
{
    const std::unique_ptr<BIO, decltype(&BIO_free)> out{BIO_new(BIO_s_mem()), BIO_free};
    check(write(out.get()) == 1, "cannot write PEM");
    std::string text(BIO_ctrl_pending(out.get()), '\0');
    BIO_read(out.get(), text.data(), static_cast<int>(text.size()));
    return text;
}

} // namespace

tls_contexts::tls_contexts()
    : client{std::make_shared<asio::ssl::context>(asio::ssl::context::tls_client)},
      server{std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server)}
{
    const owned_key key{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free};
    const auto certificate = self_signed(key.get());
    SSL_CTX_use_certificate(server->native_handle(), certificate.get());
    SSL_CTX_use_PrivateKey(server->native_handle(), key.get());
    X509_STORE_add_cert(SSL_CTX_get_cert_store(client->native_handle()), certificate.get());
    client->set_verify_mode(asio::ssl::verify_peer);
    certificate_pem = text_of([&](BIO* out) { return PEM_write_bio_X509(out, certificate.get()); });
    key_pem = text_of([&](BIO* out) {
        return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
    });
}

} // namespace bench::calls
