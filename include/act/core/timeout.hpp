#pragma once

#include <chrono>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace act {

using clock = std::chrono::steady_clock;
using time_point = clock::time_point;

/// How long an operation may take. Any duration converts, rounding up and saturating: a negative
/// one is zero, and one past 292 years is `never()`.
class timeout {
public:
    /// Not set: the parent's deadline applies, or else the service's default.
    constexpr timeout() noexcept = default;

    template <class Rep, class Period>
    constexpr timeout(std::chrono::duration<Rep, Period> length) noexcept
        : nanoseconds_{saturate(length)}
    {
    }

    /// No deadline, even where the service has a default.
    [[nodiscard]] static constexpr timeout never() noexcept
    {
        return std::chrono::nanoseconds::max();
    }

    [[nodiscard]] constexpr bool is_set() const noexcept { return nanoseconds_ >= 0; }

    [[nodiscard]] constexpr bool is_finite() const noexcept
    {
        return is_set() && nanoseconds_ != longest;
    }

    /// `nanoseconds::max()` unless finite.
    [[nodiscard]] constexpr std::chrono::nanoseconds duration() const noexcept
    {
        return std::chrono::nanoseconds{is_set() ? nanoseconds_ : longest};
    }

    /// When it runs out if it starts at `start`; `time_point::max()` for never.
    [[nodiscard]] constexpr time_point after(time_point start) const noexcept
    {
        return start >= time_point::max() - duration() ? time_point::max() : start + duration();
    }

    friend constexpr bool operator==(timeout, timeout) noexcept = default;

private:
    static constexpr std::int64_t longest = std::numeric_limits<std::int64_t>::max();

    template <class Rep, class Period>
    static constexpr std::int64_t saturate(std::chrono::duration<Rep, Period> length) noexcept
    {
        // Floating point cannot overflow on the way. The margin covers its rounding.
        const double estimate = std::chrono::duration<double, std::nano>{length}.count();
        if (estimate >= 9.2e18) {
            return longest;
        }
        return estimate > 0 ? std::chrono::ceil<std::chrono::nanoseconds>(length).count() : 0;
    }

    std::int64_t nanoseconds_ = -1;
};

static_assert(std::is_trivially_copyable_v<timeout>);

} // namespace act
