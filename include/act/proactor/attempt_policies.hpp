#pragma once

#include <act/core/error.hpp>
#include <act/core/timeout.hpp>

#include <chrono>
#include <cstddef>
#include <type_traits>

namespace act {

/// Whether an attempt that ended with this error should be followed by another.
using error_filter = bool (*)(std::error_code);

/// The default filter. It retries everything but a cancel. That includes `shut_down`, which here
/// means a draining peer: this loop's own shutdown ends the operation without asking the filter.
[[nodiscard]] inline bool unless_cancelled(std::error_code error)
{
    return error != errc::cancelled;
}

struct retry_policy {
    /// Including the first.
    std::size_t attempts = 3;
    /// For each attempt, within the deadline of the whole.
    timeout attempt_timeout = {};
    /// The pause after the first failure. Each later one is `growth` times as long.
    timeout backoff = std::chrono::milliseconds{50};
    double growth = 2;
    timeout max_backoff = std::chrono::seconds{5};
    /// Up to this share of each pause is cut at random, so that callers do not return in step.
    double jitter = 0.5;
    error_filter retry_if = unless_cancelled;
};

struct hedge_policy {
    /// Including the first.
    std::size_t attempts = 2;
    /// How long the latest attempt runs before another is started beside it.
    timeout delay = std::chrono::milliseconds{50};
    error_filter retry_if = unless_cancelled;
};

// g++ 12 can destroy an aggregate inside a co_await expression twice.
static_assert(std::is_trivially_copyable_v<retry_policy> &&
              std::is_trivially_copyable_v<hedge_policy>);

} // namespace act
