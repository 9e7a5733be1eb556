#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace act::detail {

struct character {
    std::string_view bytes;
    /// Empty for one byte that starts no valid character.
    std::optional<std::uint32_t> code;
};

/// `text` is not empty.
[[nodiscard]] character first_character(std::string_view text) noexcept;

/// As much of `text` as fits `max_size` bytes in whole characters, with U+FFFD for each bad byte.
[[nodiscard]] std::string valid_utf8(std::string_view text, std::size_t max_size);

} // namespace act::detail
