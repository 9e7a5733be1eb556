#pragma once

#include <exception>

namespace bench {

/// Completes a `co_spawn`, so that a failed check in the coroutine leaves through `io.run()`.
inline constexpr auto rethrow = [](const std::exception_ptr& failure) {
    if (failure) {
        std::rethrow_exception(failure);
    }
};

} // namespace bench
