#pragma once

#include <act/core/error.hpp>

namespace act::fuzz {

/// Aborts, which is how libFuzzer learns of a breach, unless `promise` was kept.
inline void require(bool kept, const char* promise)
{
    if (!kept) {
        detail::fatal(promise);
    }
}

} // namespace act::fuzz
