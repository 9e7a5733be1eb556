// Any bytes as one quoted string of valid UTF-8, with no control character in it.
#pragma once

#include <string>
#include <string_view>

namespace act::detail {

/// A control character, or a byte that is not UTF-8, becomes `\xNN`.
[[nodiscard]] std::string quote_for_terminal(std::string_view bytes);

/// A reader gets the same characters back, and the text `\xNN` for a byte that is not UTF-8.
[[nodiscard]] std::string quote_for_json(std::string_view bytes);

/// The format has an escape for a newline, but for no other control character. Those, and bytes
/// that are not UTF-8, are read back as the text `\xNN`.
[[nodiscard]] std::string quote_for_prometheus(std::string_view bytes);

} // namespace act::detail
