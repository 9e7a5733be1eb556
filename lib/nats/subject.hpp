// A server does not check a subject: a space or a line's end in one would be read as more of the
// protocol.
#pragma once

#include <act/core/issuer.hpp>

#include <cstddef>
#include <string>
#include <string_view>

namespace act::nats::detail {

/// Two subjects must fit in a line of 4,096 bytes, or the server closes the connection.
inline constexpr std::size_t max_subject = 1024;

inline constexpr std::string_view cancel_method = "act.cancel";
inline constexpr std::string_view trace_header = "Act-Trace";
inline constexpr std::string_view span_header = "Act-Span";

/// `errc::bad_arguments` with the cause, unless `subject` names exactly one subject.
[[nodiscard]] act::error check_subject(std::string_view subject);

/// Gives it back, or throws that cause as `std::invalid_argument`.
std::string valid_subject(std::string subject);

/// `size` random bytes, as text that fits in a subject.
[[nodiscard]] std::string random_name(const issuer& loop, std::size_t size);

} // namespace act::nats::detail
