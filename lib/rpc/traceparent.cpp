#include "rpc/traceparent.hpp"

#include <fmt/format.h>

#include <charconv>

namespace act::rpc::detail {
namespace {

/// `00-`, a trace id of 32 digits, `-`, a span id of 16, `-` and the flags.
constexpr std::size_t traceparent_size = 55;

template <class Number>
bool read_lower_hex(std::string_view text, std::size_t start, Number& number) noexcept
{
    const std::string_view digits = text.substr(start, 2 * sizeof number);
    return digits.find_first_not_of("0123456789abcdef") == std::string_view::npos &&
           std::from_chars(digits.begin(), digits.end(), number, 16).ec == std::errc{};
}

} // namespace

std::optional<act::detail::trace_context> trace_in(const metadata& received)
{
    const std::string text = received.get(traceparent_key).value_or("");
    act::detail::trace_context found{.remote = true};
    std::uint8_t version = 0;
    const bool has_fields =
        text.size() >= traceparent_size && text[2] == '-' && text[35] == '-' && text[52] == '-' &&
        read_lower_hex(text, 0, version) && read_lower_hex(text, 3, found.trace_high) &&
        read_lower_hex(text, 19, found.trace) && read_lower_hex(text, 36, found.span) &&
        read_lower_hex(text, 53, found.flags);
    // A later version may add fields.
    const bool is_valid =
        has_fields && version != 0xff && (found.trace | found.trace_high) != 0 && found.span != 0 &&
        (text.size() == traceparent_size || (version != 0 && text[traceparent_size] == '-'));
    return is_valid ? std::optional{found} : std::nullopt;
}

metadata with_traceparent(const metadata* sent, const act::detail::trace_context& cause)
{
    metadata result = sent != nullptr ? *sent : metadata{};
    const auto given = trace_in(result);
    // The call matters more than its trace, so metadata that is nearly full stays as it is.
    const bool has_room = given || result.bytes() + (2 * traceparent_size) <= max_metadata;
    if (has_room &&
        (!given || (given->trace == cause.trace && given->trace_high == cause.trace_high))) {
        result.set(traceparent_key,
                   fmt::format("00-{:016x}{:016x}-{:016x}-{:02x}", cause.trace_high, cause.trace,
                               cause.span, cause.flags));
    }
    return result;
}

} // namespace act::rpc::detail
