#include "nats/wire.hpp"

#include "core/utf8.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace act::nats::detail {
namespace {

constexpr std::string_view line_end = "\r\n";
constexpr std::string_view header_version = "NATS/1.0\r\n";
/// An INFO names each node of its cluster.
constexpr std::size_t longest_line = 256 << 10;

/// Removes what comes before the first `separator`, and that too, and returns the former.
std::string_view take_until(std::string_view& text, char separator) noexcept
{
    const std::string_view first = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(first.size() + 1, text.size()));
    return first;
}

std::string_view without_blanks(std::string_view text) noexcept
{
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r"), text.size()));
    return text.substr(0, text.find_last_not_of(" \t\r") + 1);
}

template <class Number>
bool read_number(std::string_view digits, Number& number) noexcept
{
    const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), number);
    return error == std::errc{} && stop == digits.end();
}

/// `SUBJECT SID [REPLY] [HEADER_SIZE] SIZE`, and then the payload at `start`.
frame parse_message(std::string_view input, std::size_t start, server_operation& found)
{
    std::array<std::string_view, 6> words;
    std::size_t count = 0;
    for (std::string_view rest = found.text; !rest.empty() && count < words.size();) {
        words[count] = take_until(rest, ' ');
        count += words[count].empty() ? 0 : 1;
    }
    const bool has_headers = found.verb == "HMSG";
    const std::size_t least = has_headers ? 4 : 3;
    std::uint32_t size = 0;
    std::uint32_t header_size = 0;
    if (count < least || count > least + 1 || !read_number(words[1], found.subscription) ||
        !read_number(words[count - 1], size) ||
        (has_headers && !read_number(words[count - 2], header_size)) || header_size > size) {
        return frame::invalid("the NATS server sent a malformed message");
    }
    const std::size_t end = start + size + line_end.size();
    if (input.size() < end) {
        return frame::incomplete(end);
    }
    if (!input.substr(start + size).starts_with(line_end)) {
        return frame::invalid("a message from the NATS server is not of the size that it gave");
    }
    // Any publisher can choose the headers, so nothing in them may close the connection.
    std::string_view headers = input.substr(start, header_size);
    const bool has_no_responders = take_until(headers, '\n').starts_with("NATS/1.0 503");
    found.delivered = {.subject = words[0],
                       .reply = count > least ? words[2] : std::string_view{},
                       .headers = {headers},
                       .data = input.substr(start + header_size, size - header_size),
                       .has_no_responders = has_no_responders};
    return frame::message(end);
}

} // namespace

frame parse(std::string_view input, server_operation& found)
{
    const std::size_t end = input.substr(0, longest_line).find('\n');
    if (end == std::string_view::npos) {
        return input.size() < longest_line
                   ? frame::incomplete()
                   : frame::invalid("the NATS server sent an endless line", errc::too_large);
    }
    found.text = input.substr(0, end != 0 && input[end - 1] == '\r' ? end - 1 : end);
    found.verb = take_until(found.text, ' ');
    found.delivered.reset();
    return found.verb == "MSG" || found.verb == "HMSG" ? parse_message(input, end + 1, found)
                                                       : frame::message(end + 1);
}

std::size_t message::payload_size() const noexcept
{
    const std::size_t framing = headers.text.empty() ? 0 : header_version.size() + line_end.size();
    return framing + headers.text.size() + data.size();
}

void write_message(byte_buffer& out, const message& outgoing)
{
    const std::size_t size = outgoing.payload_size();
    const std::string_view reply = outgoing.reply.empty() ? "" : outgoing.reply; // Never null.
    const std::string_view space = reply.empty() ? "" : " ";
    char* const start =
        out.room(outgoing.subject.size() + reply.size() + outgoing.headers.text.size() + 64).data();
    const char* const end =
        outgoing.headers.text.empty()
            ? fmt::format_to(start, FMT_COMPILE("PUB {}{}{} {}\r\n"), outgoing.subject, space,
                             reply, size)
            : fmt::format_to(start, FMT_COMPILE("HPUB {}{}{} {} {}\r\n{}{}\r\n"), outgoing.subject,
                             space, reply, size - outgoing.data.size(), size, header_version,
                             outgoing.headers.text);
    out.resize(out.size() + static_cast<std::size_t>(end - start));
    out.append(outgoing.data);
    out.append(line_end);
}

void header_lines::add(std::string& lines, std::string_view name, std::string_view value)
{
    lines.append(name).append(": ").append(value).append(line_end);
}

void header_lines::add(std::string& lines, std::string_view name, std::uint64_t value)
{
    add(lines, name, std::to_string(value));
}

std::pair<std::string_view, std::string_view> header_lines::take_first() noexcept
{
    std::string_view line = take_until(text, '\n');
    const std::string_view name = take_until(line, ':');
    return {name, without_blanks(line)};
}

std::optional<std::string_view> header_lines::find(std::string_view name) const
{
    for (header_lines rest = *this; !rest.text.empty();) {
        if (const auto [found, value] = rest.take_first(); found == name) {
            return value;
        }
    }
    return std::nullopt;
}

std::optional<std::uint64_t> header_lines::number(std::string_view name) const
{
    std::uint64_t value = 0;
    return read_number(find(name).value_or(""), value) ? std::optional{value} : std::nullopt;
}

std::string header_text(std::string_view text)
{
    constexpr std::size_t longest = 512;
    std::string line = act::detail::valid_utf8(text, longest);
    std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
    const std::string_view kept = without_blanks(line);
    return std::string{kept.empty() ? "-" : kept};
}

} // namespace act::nats::detail
