#pragma once

#include <act/core/timeout.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>

namespace act::detail {

/// What a caller has learnt about one replica, and so where that stands among the others. It has
/// no clock and does no I/O.
class replica_health {
public:
    [[nodiscard]] bool is_ejected() const noexcept { return ejected_at_.has_value(); }

    /// The order in which to ask: those in good standing, then those that failed longest ago.
    [[nodiscard]] bool goes_before(const replica_health& other) const noexcept
    {
        return ejected_at_ < other.ejected_at_;
    }

    /// Puts it last. Each ejection that soon follows a return doubles the pause until it is due.
    void eject(time_point now, std::uint64_t random_bits = 0) noexcept;
    /// Whether it is ejected, and should be tried again.
    [[nodiscard]] bool is_due(time_point now) const noexcept { return ejected_at_ && now >= due_; }
    /// Takes it back, so close to lagging that one late answer is enough.
    void readmit() noexcept;

    void note_answer(bool was_late) noexcept;
    /// Most of its recent answers were late. From a clean record, that takes six in a row.
    [[nodiscard]] bool lags() const noexcept { return late_share_ > 0.5; }
    [[nodiscard]] bool is_prompt() const noexcept { return !ejected_at_ && late_share_ < 0.2; }

private:
    std::optional<time_point> ejected_at_;
    time_point due_;
    std::size_t recent_ejections_ = 0;
    double late_share_ = 0;
};

} // namespace act::detail
