#pragma once

#include <act/core/error.hpp>

#include <chrono>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <set>

namespace act::detail {

/// The references of other registries that were answered here, each kept until it expires. A
/// registry's own need no such record, as their tokens go stale.
class used_references {
public:
    using wall_time = std::chrono::system_clock::time_point;

    struct identity {
        wall_time expiry;
        std::uint64_t origin;
        std::uint64_t serial;

        friend auto operator<=>(const identity&, const identity&) = default;
    };

    explicit used_references(std::size_t capacity) noexcept : capacity_{capacity} {}

    /// Success if `candidate` is new and there is room for it. None is forgotten to make room.
    [[nodiscard]] act::error check(const identity& candidate, wall_time now);

    void add(const identity& used) { used_.insert(used); }

private:
    std::set<identity> used_;
    std::size_t capacity_;
    /// The latest expiry that was forgotten, so that setting the clock back allows no replay.
    wall_time forgotten_until_;
};

} // namespace act::detail
