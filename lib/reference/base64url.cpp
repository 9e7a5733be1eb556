#include "reference/base64url.hpp"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <utility>

namespace act::detail {
namespace {

/// By table, because the digits are random and a branch on them is mispredicted.
char in_other_alphabet(char digit) noexcept
{
    static constexpr std::array<char, 256> other = [] {
        std::array<char, 256> table{};
        for (std::size_t code = 0; code < table.size(); ++code) {
            table[code] = static_cast<char>(code);
        }
        std::swap(table['+'], table['-']);
        std::swap(table['/'], table['_']);
        return table;
    }();
    return other[static_cast<unsigned char>(digit)];
}

} // namespace

void append_base64url(std::string& text, std::string_view bytes)
{
    const std::size_t start = text.size();
    text.resize(start + ((bytes.size() + 2) / 3 * 4) + 1);
    EVP_EncodeBlock(reinterpret_cast<unsigned char*>(&text[start]),
                    reinterpret_cast<const unsigned char*>(bytes.data()),
                    static_cast<int>(bytes.size()));
    text.resize(start + (((bytes.size() * 4) + 2) / 3));
    const auto added = text.begin() + static_cast<std::ptrdiff_t>(start);
    std::transform(added, text.end(), added, in_other_alphabet);
}

std::optional<std::string> from_base64url(std::string_view text)
{
    std::string padded((text.size() + 3) / 4 * 4, 'A');
    std::ranges::transform(text, padded.begin(), in_other_alphabet);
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
