#include "nats/metadata_headers.hpp"

#include "reference/base64url.hpp"

namespace act::nats::detail {

void add_headers(std::string& lines, const rpc::metadata* sent)
{
    if (sent == nullptr) {
        return;
    }
    for (const auto& [key, value] : *sent) {
        std::string encoded;
        if (rpc::metadata::is_binary(key)) {
            act::detail::append_base64url(encoded, value);
        }
        header_lines::add(lines, key, rpc::metadata::is_binary(key) ? encoded : value);
    }
}

std::optional<rpc::metadata> metadata_in(header_lines headers)
{
    rpc::metadata::builder found;
    while (!headers.text.empty()) {
        const auto [name, value] = headers.take_first();
        if (!rpc::metadata::is_binary(name)) {
            found.add(name, value);
        } else if (const auto bytes = act::detail::from_base64url(value)) {
            found.add(name, *bytes);
        }
    }
    return std::move(found).finish();
}

} // namespace act::nats::detail
