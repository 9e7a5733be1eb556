#pragma once

#include <string>

namespace act::detail {

/// All of a file of keys or certificates. OpenSSL's and the standard library's ways to open one
/// would let a child process inherit it. Throws `act::system_error`.
[[nodiscard]] std::string read_file(const std::string& path);

} // namespace act::detail
