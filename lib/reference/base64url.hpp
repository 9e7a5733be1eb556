// Base64 with the URL-safe alphabet and no padding (RFC 4648, section 5).
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace act::detail {

void append_base64url(std::string& text, std::string_view bytes);

/// Nothing unless `text` is exactly what `append_base64url` gives for some bytes.
[[nodiscard]] std::optional<std::string> from_base64url(std::string_view text);

} // namespace act::detail
