#include "reference/base64url.hpp"

#include <openssl/evp.h>

#include <algorithm>

namespace act::detail {

void append_base64url(std::string& text, std::string_view bytes)
{
    const std::size_t start = text.size();
    text.resize(start + ((bytes.size() + 2) / 3 * 4) + 1);
    EVP_EncodeBlock(reinterpret_cast<unsigned char*>(&text[start]),
                    reinterpret_cast<const unsigned char*>(bytes.data()),
                    static_cast<int>(bytes.size()));
    text.resize(start + (((bytes.size() * 4) + 2) / 3));
    const auto added = text.begin() + static_cast<std::ptrdiff_t>(start);
    std::replace(added, text.end(), '+', '-');
    std::replace(added, text.end(), '/', '_');
}

std::optional<std::string> from_base64url(std::string_view text)
{
    std::string padded((text.size() + 3) / 4 * 4, 'A');
    std::ranges::replace_copy(text, padded.begin(), '-', '+');
    std::ranges::replace(padded, '_', '/');
    std::string bytes(padded.size() / 4 * 3, '\0');
    if (EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                        reinterpret_cast<const unsigned char*>(padded.data()),
                        static_cast<int>(padded.size())) < 0) {
        return std::nullopt;
    }
    bytes.resize(text.size() * 3 / 4);

    // The decoder forgives white space, the other alphabet and stray bits in the last character.
    padded.clear();
    append_base64url(padded, bytes);
    return padded == text ? std::optional{std::move(bytes)} : std::nullopt;
}

} // namespace act::detail
