#include "grpc/headers.hpp"

#include "reference/base64url.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace act::grpc::detail {
namespace {

using namespace std::chrono_literals;
using namespace std::string_view_literals;

/// HTTP/2 forbids some of these, and gRPC sets the others itself.
bool belongs_to_http(std::string_view name) noexcept
{
    constexpr std::array names{"te"sv,         "content-type"sv,     "user-agent"sv,
                               "host"sv,       "connection"sv,       "content-length"sv,
                               "keep-alive"sv, "proxy-connection"sv, "transfer-encoding"sv,
                               "upgrade"sv,    "accept-encoding"sv};
    return std::ranges::find(names, name) != names.end();
}

nghttp2_nv field_of(std::string_view name, std::string_view value, int flags) noexcept
{
    const auto bytes = [](std::string_view text) {
        // NOLINTNEXTLINE(*-const-cast): nghttp2 only reads them.
        return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
    };
    return {bytes(name), bytes(value), name.size(), value.size(), static_cast<std::uint8_t>(flags)};
}

struct timeout_unit {
    char letter;
    clock::duration length;
};

constexpr std::array<timeout_unit, 6> timeout_units{
    {{'n', 1ns}, {'u', 1us}, {'m', 1ms}, {'S', 1s}, {'M', 1min}, {'H', 1h}}};

} // namespace

void header_list::clear() noexcept
{
    fields_.clear();
    if (values_) {
        values_->clear();
    }
}

void header_list::add_literal(std::string_view name, std::string_view value)
{
    fields_.push_back(
        field_of(name, value, NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_COPY_VALUE));
}

void header_list::add_view(std::string_view name, std::string_view value)
{
    fields_.push_back(field_of(name, value, NGHTTP2_NV_FLAG_NONE));
}

void header_list::add(std::string_view name, std::string value)
{
    add_view(name, (values_ ? *values_ : values_.emplace()).emplace_back(std::move(value)));
}

void header_list::add(const rpc::metadata* sent)
{
    if (sent == nullptr) {
        return;
    }
    for (const auto& [key, value] : *sent) {
        if (rpc::metadata::is_binary(key)) {
            add(key, to_base64(value));
        } else if (!belongs_to_http(key)) {
            add_view(key, value);
        }
    }
}

void read_metadata(std::string_view name, std::string_view value, rpc::metadata::builder& into)
{
    if (name.starts_with(':') || name.starts_with("grpc-") || belongs_to_http(name)) {
        return;
    }
    if (!rpc::metadata::is_binary(name)) {
        into.add(name, value);
        return;
    }
    // A proxy may join the values of one key with commas.
    for (std::size_t start = 0; start <= value.size();) {
        const std::size_t end = std::min(value.find(',', start), value.size());
        start = std::min(value.find_first_not_of(' ', start), end);
        if (const std::optional<std::string> bytes =
                from_base64(value.substr(start, end - start))) {
            into.add(name, *bytes);
        }
        start = end + 1;
    }
}

std::string timeout_text(clock::duration left)
{
    constexpr clock::rep most = 99'999'999;
    left = std::max<clock::duration>(left, 1ns);
    const auto unit =
        std::find_if(timeout_units.begin(), timeout_units.end() - 1,
                     [left](const timeout_unit& each) { return left / each.length < most / 2; });
    clock::rep count = ((left - 1ns) / unit->length) + 1;
    clock::rep step = 1;
    while (count > 1000 * step) {
        step *= 10;
    }
    count = (count + step - 1) / step * step;
    return fmt::to_string(count) + unit->letter;
}

std::optional<timeout> read_timeout(std::string_view text) noexcept
{
    constexpr std::size_t most_digits = 8;
    if (text.empty() || text.size() > most_digits + 1) {
        return std::nullopt;
    }
    const auto* const unit = std::ranges::find(timeout_units, text.back(), &timeout_unit::letter);
    const std::optional<std::uint32_t> count = read_decimal(text.substr(0, text.size() - 1));
    if (unit == timeout_units.end() || !count) {
        return std::nullopt;
    }
    return *count < clock::duration::max() / unit->length ? timeout{*count * unit->length}
                                                          : timeout::never();
}

std::string percent_encode(std::string_view text)
{
    std::string encoded;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const auto byte = static_cast<unsigned char>(text[at]);
        // HTTP/2 allows no space at either end of a value.
        const bool is_outer_space = byte == ' ' && (at == 0 || at + 1 == text.size());
        if (byte < ' ' || byte > '~' || byte == '%' || is_outer_space) {
            encoded += fmt::format("%{:02X}", byte);
        } else {
            encoded += text[at];
        }
    }
    return encoded;
}

std::string to_base64(std::string_view bytes)
{
    std::string text;
    act::detail::append_base64url(text, bytes);
    std::ranges::replace(text, '-', '+');
    std::ranges::replace(text, '_', '/');
    return text;
}

std::optional<std::string> from_base64(std::string_view text)
{
    std::string digits{text.substr(0, text.find_last_not_of("= ") + 1)};
    std::ranges::replace(digits, '+', '-');
    std::ranges::replace(digits, '/', '_');
    return act::detail::from_base64url(digits);
}

bool is_grpc_content_type(std::string_view type) noexcept
{
    const std::size_t size = grpc_content_type.size();
    return type.starts_with(grpc_content_type) &&
           (type.size() == size || type[size] == '+' || type[size] == ';');
}

std::optional<std::uint32_t> read_decimal(std::string_view digits) noexcept
{
    std::uint32_t number = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
    return error == std::errc{} && end == digits.end() ? std::optional{number} : std::nullopt;
}

} // namespace act::grpc::detail
