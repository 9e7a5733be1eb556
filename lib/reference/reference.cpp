// The text of a reference. It is a stored format: docs/references.md gives the layout, and a change
// to it needs a new prefix, with this one still read.

#include <act/reference/reference.hpp>

#include "reference/base64url.hpp"
#include "reference/key_ring.hpp"

#include <ostream>

namespace act {
namespace {

constexpr std::string_view format_prefix = "act1.";
constexpr char mac_separator = '.';
constexpr std::size_t header_size = 8 + 8 + 8 + 1 + 1;
constexpr std::size_t max_payload =
    header_size + reference::max_address + reference::max_name + reference::max_cookie;

constexpr auto last_expiry =
    std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::duration::max());

std::string_view trimmed(std::string_view text) noexcept
{
    constexpr std::string_view white_space = " \t\r\n\v\f";
    text = text.substr(0, text.find_last_not_of(white_space) + 1);
    return text.empty() ? text : text.substr(text.find_first_not_of(white_space));
}

void put_number(std::string& bytes, std::uint64_t number, int size)
{
    while (size-- > 0) {
        bytes.push_back(static_cast<char>(number >> (8 * size)));
    }
}

std::string_view take_bytes(std::string_view& bytes, std::size_t size)
{
    const std::string_view taken = bytes.substr(0, size);
    bytes.remove_prefix(size);
    return taken;
}

std::uint64_t take_number(std::string_view& bytes, std::size_t size)
{
    std::uint64_t number = 0;
    for (const char byte : take_bytes(bytes, size)) {
        number = (number << 8) | static_cast<unsigned char>(byte);
    }
    return number;
}

/// The bytes between the prefix and the MAC.
std::optional<std::string> payload_of(std::string_view text)
{
    constexpr std::size_t framing = format_prefix.size() + 1 + detail::key_ring::mac_size;
    if (!text.starts_with(format_prefix) || text.size() < framing ||
        (text.size() - framing) * 3 / 4 > max_payload) {
        return std::nullopt;
    }
    const std::size_t mac_start = text.size() - detail::key_ring::mac_size;
    if (text[mac_start - 1] != mac_separator || !detail::from_base64url(text.substr(mac_start))) {
        return std::nullopt;
    }
    return detail::from_base64url(text.substr(format_prefix.size(), text.size() - framing));
}

} // namespace

std::string reference::unsealed_text() const
{
    const auto expiry = std::chrono::floor<std::chrono::milliseconds>(expiry_.time_since_epoch());
    std::string payload;
    payload.reserve(header_size + address_.size() + name_.size() + cookie_.size());
    put_number(payload, origin_, 8);
    put_number(payload, serial_, 8);
    put_number(payload, static_cast<std::uint64_t>(expiry.count()), 8);
    put_number(payload, address_.size(), 1);
    put_number(payload, name_.size(), 1);
    payload.append(address_).append(name_).append(cookie_);

    std::string text;
    text.reserve((payload.size() * 4 / 3) + (2 * detail::key_ring::mac_size));
    text.append(format_prefix);
    detail::append_base64url(text, payload);
    text.push_back(mac_separator);
    return text;
}

std::optional<reference> reference::parse(std::string_view text)
{
    text = trimmed(text);
    const std::optional<std::string> payload = payload_of(text);
    if (!payload || payload->size() < header_size) {
        return std::nullopt;
    }
    std::string_view rest = *payload;
    reference parsed;
    parsed.origin_ = take_number(rest, 8);
    parsed.serial_ = take_number(rest, 8);
    const std::uint64_t expiry = take_number(rest, 8);
    const std::size_t address_size = take_number(rest, 1);
    const std::size_t name_size = take_number(rest, 1);
    if (expiry > static_cast<std::uint64_t>(last_expiry.count()) ||
        address_size + name_size > rest.size()) {
        return std::nullopt;
    }
    parsed.expiry_ += std::chrono::milliseconds{static_cast<std::int64_t>(expiry)};
    parsed.address_ = take_bytes(rest, address_size);
    parsed.name_ = take_bytes(rest, name_size);
    parsed.cookie_ = rest;
    parsed.text_ = text;
    return parsed;
}

std::ostream& operator<<(std::ostream& out, const reference& printed)
{
    return out << printed.text();
}

} // namespace act
