#include "support/require.hpp"
#include "targets.hpp"

#include <act/channel/endpoint.hpp>

#include <optional>
#include <stdexcept>

namespace act::fuzz {
namespace {

std::optional<endpoint> endpoint_from(std::string_view text)
{
    try {
        return endpoint{text};
    } catch (const std::invalid_argument&) {
        return std::nullopt;
    }
}

} // namespace

void parse_endpoint(std::string_view input)
{
    if (const std::optional<endpoint> parsed = endpoint_from(input)) {
        require(!parsed->host().empty() && parsed->host().find('\0') == std::string::npos,
                "a host is a C string that is not empty");
        require(endpoint_from(parsed->to_string()) == parsed, "an endpoint's text gives it back");
    }
}

} // namespace act::fuzz
