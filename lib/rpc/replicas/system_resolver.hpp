#pragma once

#include <act/rpc/replica_set.hpp>

namespace act::rpc::detail {

/// Gives every address of a host, each with the name's port.
[[nodiscard]] resolver system_resolver(const initiator& loop);

} // namespace act::rpc::detail
