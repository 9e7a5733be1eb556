#pragma once

#include <act/proactor/detail/combinator.hpp>
#include <act/reduce/options.hpp>

namespace act::reduce::detail {

/// The rounds of a run that has `time_left`.
[[nodiscard]] retry_policy rounds_of(const backup_policy& policy, timeout time_left);

/// The attempts of one round.
[[nodiscard]] act::detail::combinator_plan round_of(const backup_policy& policy, timeout time_left);

/// Adds to a timeout why the last whole round failed, if one did.
[[nodiscard]] act::error after_setback(act::error error, act::error setback);

} // namespace act::reduce::detail
