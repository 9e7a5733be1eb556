#pragma once

#include <cstddef>

namespace bench {

/// Raises the soft limit on descriptors to the hard one. Returns `wanted`, or as many hundreds of
/// connections as fit with both their ends in this process.
std::size_t allow_connections(std::size_t wanted);

} // namespace bench
