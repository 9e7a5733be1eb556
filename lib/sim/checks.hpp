// Refuse settings that make no sense, with `std::invalid_argument` and the setting's name.
#pragma once

#include <act/core/timeout.hpp>

#include <fmt/format.h>

#include <stdexcept>
#include <string_view>

namespace act::sim::detail {

inline void check_chance(std::string_view name, double chance)
{
    if (chance >= 0 && chance <= 1) {
        return;
    }
    throw std::invalid_argument{fmt::format("{} is a chance from 0 to 1, not {}", name, chance)};
}

inline void check_finite(std::string_view name, timeout length)
{
    if (!length.is_finite()) {
        throw std::invalid_argument{fmt::format("{} must be set, and finite", name)};
    }
}

inline void check_delays(timeout min_delay, timeout max_delay)
{
    check_finite("max_delay", max_delay);
    if (min_delay.duration() > max_delay.duration()) {
        throw std::invalid_argument{"min_delay is longer than max_delay"};
    }
}

} // namespace act::sim::detail
