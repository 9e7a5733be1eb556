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
        const bool frequent = (now - std::exchange(last_input_, now)) / 2 < length;
        if (inputs_to_skip_ != 0) {
            --inputs_to_skip_;
        } else if (frequent) {
            until_ = timeout{length}.after(now);
        }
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
    time_point last_input_;
    std::optional<time_point> until_;
    unsigned misses_ = 0;
    unsigned inputs_to_skip_ = 0;
};

} // namespace act::detail
