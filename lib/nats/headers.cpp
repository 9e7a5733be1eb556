#include "nats/headers.hpp"

#include <act/core/detail/utf8.hpp>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <memory>

namespace act::nats::detail {

void header_list::add(std::string& packed, std::string_view name, std::string_view value)
{
    packed.append(name).append(1, '\0').append(value).append(1, '\0');
}

void header_list::add(std::string& packed, std::string_view name, std::uint64_t value)
{
    add(packed, name, std::to_string(value));
}

std::optional<std::string_view> header_list::find(std::string_view name) const
{
    std::optional<std::string_view> found;
    for_each([&](const char* key, const char* value) {
        if (key == name) {
            found = value;
        }
    });
    return found;
}

std::optional<std::uint64_t> header_list::number(std::string_view name) const
{
    const auto digits = find(name);
    if (!digits) {
        return std::nullopt;
    }
    std::uint64_t parsed = 0;
    const char* const end = std::to_address(digits->end());
    const auto [stop, error] = std::from_chars(std::to_address(digits->begin()), end, parsed);
    return error == std::errc{} && stop == end ? std::optional{parsed} : std::nullopt;
}

// A first line and a blank one, and two bytes for each null: ": " or a line's end.
std::size_t header_list::size_on_wire() const noexcept
{
    constexpr std::string_view framing = "NATS/1.0\r\n\r\n";
    return empty() ? 0
                   : framing.size() + packed_.size() +
                         static_cast<std::size_t>(std::ranges::count(packed_, '\0'));
}

std::uint64_t header_time()
{
    return static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch() /
                                      std::chrono::nanoseconds{1});
}

std::string header_text(std::string_view text)
{
    constexpr std::size_t longest = 512;
    std::string line = act::detail::valid_utf8(text, longest);
    std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
    line.erase(line.find_last_not_of(' ') + 1);
    line.erase(0, line.find_first_not_of(' '));
    return line.empty() ? "-" : line;
}

} // namespace act::nats::detail
