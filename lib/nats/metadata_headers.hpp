// Metadata as a message's headers. A binary value is base64url, with no padding.
#pragma once

#include "nats/wire.hpp"

#include <act/rpc/metadata.hpp>

#include <optional>
#include <string>

namespace act::nats::detail {

/// `sent` may be null.
void add_headers(std::string& lines, const rpc::metadata* sent);

/// Leaves out the protocol's own headers. Nothing if the others are over the limit.
[[nodiscard]] std::optional<rpc::metadata> metadata_in(header_lines headers);

} // namespace act::nats::detail
