#include "inspect/quoting.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cstdint>
#include <optional>

namespace act::detail {
namespace {

struct character {
    std::string_view bytes;
    /// Empty for one byte that starts no valid character.
    std::optional<std::uint32_t> code;
};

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

/// Those of ASCII and Latin-1, and those that end a line or turn the direction of text.
bool is_control(std::uint32_t code) noexcept
{
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

std::string spell_bytes(std::string_view bytes, std::string_view backslash)
{
    std::string spelt;
    for (const char byte : bytes) {
        spelt += fmt::format("{}x{:02x}", backslash, static_cast<std::uint8_t>(byte));
    }
    return spelt;
}

/// The formats agree on quotes, backslashes and newlines. `spell` writes the other awkward ones.
std::string quote_with(std::string_view text, std::string (*spell)(const character&))
{
    std::string quoted = "\"";
    while (!text.empty()) {
        const character next = first_character(text);
        text.remove_prefix(next.bytes.size());
        if (next.bytes == "\"" || next.bytes == "\\") {
            quoted.append("\\").append(next.bytes);
        } else if (next.bytes == "\n") {
            quoted += "\\n";
        } else if (!next.code || is_control(*next.code)) {
            quoted += spell(next);
        } else {
            quoted += next.bytes;
        }
    }
    return quoted += '"';
}

} // namespace

std::string quote_for_terminal(std::string_view bytes)
{
    return quote_with(bytes, [](const character& odd) { return spell_bytes(odd.bytes, R"(\)"); });
}

std::string quote_for_json(std::string_view bytes)
{
    return quote_with(bytes, [](const character& odd) {
        return odd.code ? fmt::format("\\u{:04x}", *odd.code) : spell_bytes(odd.bytes, R"(\\)");
    });
}

std::string quote_for_prometheus(std::string_view bytes)
{
    return quote_with(bytes, [](const character& odd) { return spell_bytes(odd.bytes, R"(\\)"); });
}

} // namespace act::detail
