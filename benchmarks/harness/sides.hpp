#pragma once

#include <cstddef>
#include <functional>

namespace bench {

/// Each side's state starts at a multiple of this, so that the cores do not contend for a line.
inline constexpr std::size_t cache_line = 64;

/// Runs `server` and `client` at once, each on a thread pinned to a core of its own; threads that
/// a side starts stay on its core. Calls `stop_server` when the client has ended, however it
/// ended, and then rethrows what either side threw.
void run_sides(const std::function<void()>& server, const std::function<void()>& client,
               const std::function<void()>& stop_server);

} // namespace bench
