#pragma once

#include <charconv>
#include <string>
#include <string_view>

namespace act::detail {

/// A `%` that two hexadecimal digits do not follow stands for itself.
[[nodiscard]] inline std::string percent_decode(std::string_view text)
{
    std::string decoded;
    while (!text.empty()) {
        unsigned char byte = 0;
        const bool is_escape =
            text.size() >= 3 && text[0] == '%' &&
            std::from_chars(&text[1], &text[1] + 2, byte, 16).ptr == &text[1] + 2;
        decoded += is_escape ? static_cast<char>(byte) : text[0];
        text.remove_prefix(is_escape ? 3 : 1);
    }
    return decoded;
}

} // namespace act::detail
