#pragma once

#include "catch.hpp"

#include <set>

namespace act::test {

/// Knows every live copy of itself, so that a second destruction shows.
class counted {
public:
    counted() { live.insert(this); }
    counted(const counted& /*other*/) : counted{} {}
    counted& operator=(const counted&) = default;
    ~counted() { CHECK(live.erase(this) == 1); }

    static inline std::set<const counted*> live;
};

} // namespace act::test
