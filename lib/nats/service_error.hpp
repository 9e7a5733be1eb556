// An error as NATS's services send it: in the headers of a reply.
#pragma once

#include "nats/wire.hpp"

#include <string>

namespace act::nats::detail {

struct service_error {
    explicit service_error(act::error error);

    /// Success unless `reply` is an error, from any kind of responder.
    [[nodiscard]] static act::error in(const message& reply);

    std::string headers;
    /// Empty, or the exact text as a MessagePack string if a header cannot hold that.
    std::string body;
};

} // namespace act::nats::detail
