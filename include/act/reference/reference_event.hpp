#pragma once

#include <act/core/event.hpp>

#include <string>

namespace act {

/// What a registered object receives.
template <class T>
struct reference_event : event<T> {
    /// What the caller gave to `by_reference` or `issue`.
    std::string cookie;
    /// The reference is from before a restart, so its operation may already have ended there.
    /// `token` is then a new one.
    bool maybe_replayed = false;
};

} // namespace act
