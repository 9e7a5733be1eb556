// Waking a thread costs as much as a thousand messages, so in a stream each side polls briefly
// before it sleeps.
#pragma once

#include <chrono>

namespace act::detail {

/// Each look takes a cache line from the other side, so looks are spaced to let a batch build up.
inline constexpr std::chrono::microseconds poll_interval{2};
inline constexpr std::chrono::microseconds poll_limit{30};

} // namespace act::detail
