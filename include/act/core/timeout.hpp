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
        // Neither count can overflow on the way. The margin covers the rounding of the second.
        using scale = std::ratio_divide<Period, std::nano>;
        constexpr std::int64_t too_long = 9'200'000'000'000'000'000;
        if (!(length.count() > 0)) {
            return 0;
        }
        if constexpr (std::is_integral_v<Rep> && scale::den == 1) {
            if (static_cast<std::uint64_t>(length.count()) > too_long / scale::num) {
                return longest;
            }
        } else if (std::chrono::duration<double, std::nano>{length}.count() >= double{too_long}) {
            return longest;
        }
        return std::chrono::ceil<std::chrono::nanoseconds>(length).count();
    }

    std::int64_t nanoseconds_ = -1;
};

static_assert(std::is_trivially_copyable_v<timeout>);

} // namespace act
