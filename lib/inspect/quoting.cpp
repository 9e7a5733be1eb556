#include "inspect/quoting.hpp"

#include "core/utf8.hpp"

#include <fmt/format.h>

#include <cstdint>

namespace act::detail {
namespace {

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
