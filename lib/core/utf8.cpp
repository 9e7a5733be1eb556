#include "core/utf8.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace act::detail {

character first_character(std::string_view text) noexcept
{
    const auto lead = static_cast<std::uint8_t>(text.front());
    const auto size = static_cast<std::size_t>(std::countl_one(lead));
    const character invalid{text.substr(0, 1), std::nullopt};
    if (size == 0) {
        return {text.substr(0, 1), lead};
    }
    if (size == 1 || size > 4 || size > text.size()) {
        return invalid;
    }
    std::uint32_t code = lead & (0x7fU >> size);
    for (const char next : text.substr(1, size - 1)) {
        if (std::countl_one(static_cast<std::uint8_t>(next)) != 1) {
            return invalid;
        }
        code = (code << 6U) | (static_cast<std::uint8_t>(next) & 0x3fU);
    }
    constexpr std::array<std::uint32_t, 3> least_code{0x80, 0x800, 0x10000};
    const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least_code[size - 2] || code > 0x10ffff || is_surrogate
               ? invalid
               : character{text.substr(0, size), code};
}

std::string valid_utf8(std::string_view text, std::size_t max_size)
{
    constexpr std::string_view replacement = "\xef\xbf\xbd";
    const std::string_view most = text.substr(0, max_size);
    const auto is_ascii = [](char byte) { return static_cast<std::uint8_t>(byte) < 0x80; };
    std::string valid{most.begin(), std::ranges::find_if_not(most, is_ascii)};
    text.remove_prefix(valid.size());
    while (!text.empty()) {
        const character next = first_character(text);
        const std::string_view bytes = next.code ? next.bytes : replacement;
        if (valid.size() + bytes.size() > max_size) {
            break;
        }
        valid += bytes;
        text.remove_prefix(next.bytes.size());
    }
    return valid;
}

} // namespace act::detail
