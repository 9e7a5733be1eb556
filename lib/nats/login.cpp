#include "nats/login.hpp"

#include "channel/read_file.hpp"
#include "core/utf8.hpp"
#include "reference/base64url.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <stdexcept>

namespace act::nats::detail {
namespace {

bool is_user_seed(const std::string& word)
{
    return word.size() == 58 && word.starts_with("SU") && std::ranges::all_of(word, [](char c) {
               return (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
           });
}

bool is_jwt(const std::string& word)
{
    return word.starts_with("eyJ"); // The start of a JSON object, in base64.
}

/// The first word that `fits`, or nothing.
std::string word_in(std::string_view text, bool (*fits)(const std::string&))
{
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    text.remove_prefix(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
    std::istringstream words{std::string{text}};
    std::string word;
    while (words >> word && !fits(word)) {
    }
    return words ? word : "";
}

/// A seed is base32 of two bytes for its kind, an Ed25519 key, and a little-endian CRC-16/XMODEM.
std::array<unsigned char, 36> decode_seed(std::string_view seed)
{
    std::array<unsigned char, 36> bytes{};
    unsigned bits = 0;
    for (std::size_t index = 0; index < seed.size(); ++index) {
        const char digit = seed[index];
        bits =
            (bits << 5U) | (static_cast<unsigned>(digit >= 'A' ? digit - 'A' : digit - 24) & 31U);
        if (const std::size_t read = 5 * (index + 1); read % 8 < 5) {
            bytes.at((read / 8) - 1) = static_cast<unsigned char>(bits >> (read % 8));
        }
    }
    unsigned crc = 0;
    for (std::size_t bit = 0; bit < std::size_t{34} * 8; ++bit) {
        const unsigned top = (crc >> 15U) ^ (unsigned{bytes[bit / 8]} >> (7 - (bit % 8)));
        crc = ((crc << 1U) ^ ((top & 1U) * 0x1021U)) & 0xffffU;
    }
    if (crc != bytes[34] + (256U * bytes[35])) {
        throw std::runtime_error{"its seed is damaged"};
    }
    return bytes;
}

std::string sign(std::string_view nonce, std::string_view seed)
{
    const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key{
        EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, &decode_seed(seed)[2], 32),
        &EVP_PKEY_free};
    const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> signer{EVP_MD_CTX_new(),
                                                                         &EVP_MD_CTX_free};
    std::array<char, 64> signature{};
    std::size_t size = signature.size();
    if (!key || !signer ||
        EVP_DigestSignInit(signer.get(), nullptr, nullptr, nullptr, key.get()) != 1 ||
        EVP_DigestSign(signer.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                       reinterpret_cast<const unsigned char*>(nonce.data()), nonce.size()) != 1) {
        throw std::runtime_error{"OpenSSL cannot sign with its seed"};
    }
    std::string text;
    act::detail::append_base64url(text, {signature.data(), size});
    return text;
}

void add_key(nlohmann::json& login, const credentials& given, std::string_view nonce)
{
    const std::string& path = given.file.empty() ? given.seed_file : given.file;
    try {
        const std::string text = act::detail::read_file(path);
        const std::string jwt = word_in(text, is_jwt);
        const std::string seed = word_in(text, is_user_seed);
        if (!given.file.empty() && jwt.empty()) {
            throw std::runtime_error{"it has no JWT"};
        }
        if (seed.empty()) {
            throw std::runtime_error{"it has no user's seed"};
        }
        login[given.file.empty() ? "nkey" : "jwt"] = given.file.empty() ? given.nkey : jwt;
        login["sig"] = sign(nonce, seed);
    } catch (const std::runtime_error& failure) {
        throw std::runtime_error{fmt::format("cannot log in with {}: {}", path, failure.what())};
    }
}

} // namespace

void check_login(const broker_options& chosen)
{
    const auto require = [](bool holds, const char* rule) {
        if (!holds) {
            throw std::invalid_argument{fmt::format("bad NATS options: {}", rule)};
        }
    };
    const auto& [user, password, token, file, nkey, seed_file] = chosen.credentials;
    // A server sees the NKey, and messages show the paths.
    require(word_in(fmt::format("{} {} {}", nkey, file, seed_file), is_user_seed).empty(),
            "a seed belongs in a file, whose path is given");
    require(nkey.empty() == seed_file.empty(), "nkey and seed_file go together");
    require(file.empty() || nkey.empty(), "give a .creds file or an NKey, not both");
    const std::string sent =
        fmt::format("{} {} {} {} {}", chosen.name, user, password, token, nkey);
    require(act::detail::valid_utf8(sent, sent.size()) == sent,
            "a name or a credential is not UTF-8");
}

std::string login_for(const broker_options& chosen, std::string_view nonce)
{
    // With protocol 1 a server sends a new INFO when its cluster changes, or it is about to stop.
    nlohmann::json login{{"verbose", false},   {"pedantic", false}, {"protocol", 1},
                         {"lang", "act"},      {"headers", true},   {"no_responders", true},
                         {"name", chosen.name}};
    const credentials& given = chosen.credentials;
    if (!given.user.empty()) {
        login.update({{"user", given.user}, {"pass", given.password}});
    }
    if (!given.token.empty()) {
        login["auth_token"] = given.token;
    }
    if (!given.file.empty() || !given.nkey.empty()) {
        add_key(login, given, nonce);
    }
    return login.dump();
}

} // namespace act::nats::detail
