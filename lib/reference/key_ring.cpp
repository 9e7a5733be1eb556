#include "reference/key_ring.hpp"

#include "reference/base64url.hpp"

#include <fmt/format.h>
#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace act::detail {
namespace {

void check_openssl(bool succeeded)
{
    if (!succeeded) {
        std::array<char, 256> reason{};
        ERR_error_string_n(ERR_get_error(), reason.data(), reason.size());
        throw std::runtime_error{fmt::format("OpenSSL failed: {}", reason.data())};
    }
}

const unsigned char* bytes_of(std::string_view text) noexcept
{
    return reinterpret_cast<const unsigned char*>(text.data());
}

/// `text` may be a view of `out`.
void append_mac(std::string& out, EVP_MAC_CTX* key, std::string_view text)
{
    std::array<unsigned char, 32> mac{};
    std::size_t size = 0;
    check_openssl(EVP_MAC_init(key, nullptr, 0, nullptr) == 1 &&
                  EVP_MAC_update(key, bytes_of(text), text.size()) == 1 &&
                  EVP_MAC_final(key, mac.data(), &size, mac.size()) == 1);
    append_base64url(out, {reinterpret_cast<const char*>(mac.data()), key_ring::mac_size / 4 * 3});
}

} // namespace

void key_ring::free_context::operator()(EVP_MAC_CTX* context) const noexcept
{
    EVP_MAC_CTX_free(context);
}

void key_ring::add(std::string_view key, std::size_t keep)
{
    if (key.size() < min_key_size || key.find_first_not_of(key.front()) == std::string_view::npos) {
        throw std::invalid_argument{fmt::format(
            "a reference key needs at least {} random bytes; registry::make_key() makes one",
            min_key_size)};
    }
    const std::unique_ptr<EVP_MAC, decltype(&EVP_MAC_free)> hmac{
        EVP_MAC_fetch(nullptr, OSSL_MAC_NAME_HMAC, nullptr), &EVP_MAC_free};
    check_openssl(hmac != nullptr);
    std::unique_ptr<EVP_MAC_CTX, free_context> context{EVP_MAC_CTX_new(hmac.get())};
    std::string digest = OSSL_DIGEST_NAME_SHA2_256;
    const std::array parameters{
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest.data(), 0),
        OSSL_PARAM_construct_end()};
    check_openssl(context &&
                  EVP_MAC_init(context.get(), bytes_of(key), key.size(), parameters.data()) == 1);

    keys_.resize(std::min(keys_.size(), keep));
    keys_.insert(keys_.begin(), std::move(context));
}

void key_ring::seal(std::string& text) const
{
    append_mac(text, keys_.front().get(), text);
}

// The MAC covers the encoded text, so another encoding of the same bytes does not verify.
bool key_ring::verifies(std::string_view text) const
{
    if (text.size() < mac_size) {
        return false;
    }
    const std::size_t sealed_size = text.size() - mac_size;
    return std::ranges::any_of(keys_, [&](const auto& key) {
        std::string expected;
        append_mac(expected, key.get(), text.substr(0, sealed_size));
        return CRYPTO_memcmp(expected.data(), &text[sealed_size], mac_size) == 0;
    });
}

} // namespace act::detail
