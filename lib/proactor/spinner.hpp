#pragma once

#include <act/core/timeout.hpp>

#include <algorithm>
#include <optional>
#include <utility>

namespace act::detail {

/// Decides when a loop polls instead of sleeping.
///
/// Waking a thread costs far more than a call, so two peers that take turns spend most of their
/// time asleep. Polling ends that, but must cost nothing at low rates, or where it cannot pay, as
/// when the peer needs this very core.
class spinner {
public:
    void on_input(time_point now, clock::duration length) noexcept
    {
        if (until_) {
            misses_ -= misses_ != 0 ? 1 : 0;
        }
        const bool frequent = (now - std::exchange(idle_since_, now)) / 2 < length;
        is_working_ = true;
        if (inputs_to_skip_ != 0) {
            --inputs_to_skip_;
        } else if (frequent) {
            until_ = timeout{length}.after(now);
        }
    }

    /// Whether the input's turn is still under way.
    [[nodiscard]] bool is_working() const noexcept { return is_working_; }

    /// The work that a large batch takes is not waiting, so both periods count from its end.
    void on_work_done(time_point now) noexcept
    {
        if (until_) {
            until_ = timeout{now - idle_since_}.after(*until_);
        }
        idle_since_ = now;
        is_working_ = false;
    }

    [[nodiscard]] bool is_spinning() const noexcept { return until_.has_value(); }

    /// Each spin that finds nothing doubles the number of inputs before the next.
    [[nodiscard]] bool keep_spinning(time_point now) noexcept
    {
        if (until_ && now >= *until_) {
            until_.reset();
            inputs_to_skip_ = (1U << misses_) - 1;
            misses_ = std::min(misses_ + 1, 10U);
        }
        return is_spinning();
    }

private:
    time_point idle_since_;
    bool is_working_ = false;
    std::optional<time_point> until_;
    unsigned misses_ = 0;
    unsigned inputs_to_skip_ = 0;
};

} // namespace act::detail
