// A certificate authority that lasts for one test.
#pragma once

#include "support/catch.hpp"
#include "support/system.hpp"

#include <fmt/format.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <chrono>
#include <memory>
#include <string>

namespace act::test {

class authority {
public:
    struct identity {
        std::string certificate_file;
        std::string key_file;
    };

    authority()
    {
        extend(*root_, NID_basic_constraints, "critical,CA:TRUE");
        sign(*root_, *key_, std::chrono::hours{1});
        file_ = save(*root_, *key_).certificate_file;
    }

    [[nodiscard]] const std::string& file() const noexcept { return file_; }

    /// `names` is like `DNS:localhost,IP:127.0.0.1`. The other algorithm is `ED25519`.
    identity issue(const char* names, std::chrono::seconds time_left = std::chrono::hours{1},
                   const char* algorithm = "EC")
    {
        const key_pointer key = new_key(algorithm);
        const certificate_pointer certificate = new_certificate("holder");
        extend(*certificate, NID_subject_alt_name, names);
        sign(*certificate, *key, time_left);
        return save(*certificate, *key);
    }

private:
    template <class T, auto Free>
    using owned = std::unique_ptr<T, std::integral_constant<decltype(Free), Free>>;
    using key_pointer = owned<EVP_PKEY, &EVP_PKEY_free>;
    using certificate_pointer = owned<X509, &X509_free>;

    static key_pointer new_key(const char* algorithm = "EC")
    {
        return key_pointer{EVP_PKEY_Q_keygen(nullptr, nullptr, algorithm, "P-256")};
    }

    static certificate_pointer new_certificate(const char* common_name)
    {
        certificate_pointer made{X509_new()};
        X509_set_version(made.get(), X509_VERSION_3);
        X509_NAME_add_entry_by_txt(X509_get_subject_name(made.get()), "CN", MBSTRING_ASC,
                                   reinterpret_cast<const unsigned char*>(common_name), -1, -1, 0);
        return made;
    }

    static void extend(X509& certificate, int what, const char* value)
    {
        const owned<X509_EXTENSION, &X509_EXTENSION_free> extension{
            X509V3_EXT_conf_nid(nullptr, nullptr, what, value)};
        REQUIRE(X509_add_ext(&certificate, extension.get(), -1) == 1);
    }

    void sign(X509& certificate, EVP_PKEY& holder, std::chrono::seconds time_left)
    {
        constexpr long day = 86'400;
        ASN1_INTEGER_set(X509_get_serialNumber(&certificate), ++serial_);
        X509_gmtime_adj(X509_getm_notBefore(&certificate), -day);
        X509_gmtime_adj(X509_getm_notAfter(&certificate), time_left.count());
        X509_set_pubkey(&certificate, &holder);
        X509_set_issuer_name(&certificate, X509_get_subject_name(root_.get()));
        REQUIRE(X509_sign(&certificate, key_.get(), EVP_sha256()) > 0);
    }

    identity save(X509& certificate, EVP_PKEY& key) const
    {
        identity files{folder_.path() / fmt::format("{}.crt", serial_),
                       folder_.path() / fmt::format("{}.key", serial_)};
        const auto create = [](const std::string& path) {
            return owned<BIO, &BIO_free>{BIO_new_file(path.c_str(), "w")};
        };
        REQUIRE(PEM_write_bio_X509(create(files.certificate_file).get(), &certificate) == 1);
        REQUIRE(PEM_write_bio_PrivateKey(create(files.key_file).get(), &key, nullptr, nullptr, 0,
                                         nullptr, nullptr) == 1);
        return files;
    }

    temporary_folder folder_;
    key_pointer key_ = new_key();
    certificate_pointer root_ = new_certificate("authority");
    long serial_ = 0;
    std::string file_;
};

} // namespace act::test
