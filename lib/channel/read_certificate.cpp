#include "read_certificate.hpp"

#include <openssl/x509v3.h>

#include <algorithm>
#include <memory>

namespace act::detail {
namespace {

// The length is kept, so that a name with a null in it does not pass for its first part.
std::string utf8_of(const ASN1_STRING* name)
{
    unsigned char* converted = nullptr;
    const int size = ASN1_STRING_to_UTF8(&converted, name);
    const auto release = [](unsigned char* text) { OPENSSL_free(text); };
    const std::unique_ptr<unsigned char, decltype(release)> owned{converted, release};
    return size > 0 ? std::string{converted, converted + size} : std::string{};
}

void read_subject(const X509_NAME* subject, certificate& into)
{
    const std::unique_ptr<BIO, decltype(&BIO_free)> text{BIO_new(BIO_s_mem()), &BIO_free};
    X509_NAME_print_ex(text.get(), subject, 0, XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB);
    into.subject.resize(BIO_ctrl_pending(text.get()));
    BIO_read(text.get(), into.subject.data(), static_cast<int>(into.subject.size()));
    for (int at = -1; (at = X509_NAME_get_index_by_NID(subject, NID_commonName, at)) >= 0;) {
        into.common_name = utf8_of(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, at)));
    }
}

void read_alternative_names(const X509* shown, certificate& into)
{
    const std::unique_ptr<GENERAL_NAMES, decltype(&GENERAL_NAMES_free)> names{
        static_cast<GENERAL_NAMES*>(
            X509_get_ext_d2i(shown, NID_subject_alt_name, nullptr, nullptr)),
        &GENERAL_NAMES_free};
    for (int at = 0; at < sk_GENERAL_NAME_num(names.get()); ++at) {
        int type = 0;
        const void* const name =
            GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(names.get(), at), &type);
        if (type == GEN_DNS || type == GEN_URI) {
            (type == GEN_DNS ? into.dns_names : into.uris)
                .push_back(utf8_of(static_cast<const ASN1_STRING*>(name)));
        }
    }
}

} // namespace

std::optional<certificate> verified_certificate(const SSL* session)
{
    const X509* const shown = SSL_get0_peer_certificate(session);
    if (shown == nullptr || SSL_get_verify_result(session) != X509_V_OK) {
        return std::nullopt;
    }
    certificate found;
    read_subject(X509_get_subject_name(shown), found);
    read_alternative_names(shown, found);
    found.der.resize(static_cast<std::size_t>(std::max(i2d_X509(shown, nullptr), 0)));
    auto* der = reinterpret_cast<unsigned char*>(found.der.data());
    i2d_X509(shown, &der);
    return found;
}

} // namespace act::detail
