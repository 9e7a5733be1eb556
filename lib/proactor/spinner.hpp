#pragma once

#include <act/core/detail/poller.hpp>

#include <algorithm>
#include <utility>

namespace act::detail {

/// Decides when a loop starts its poller, from the times at which input comes.
///
/// Waking a thread costs far more than a call, so two peers that take turns spend most of their
/// time asleep. Polling ends that, but must cost nothing at low rates, or where it cannot pay, as
/// when the peer needs this very core.
class spinner {
public:
    void on_input(time_point now, clock::duration length) noexcept
    {
        if (is_spinning()) {
            misses_ -= misses_ != 0 ? 1 : 0;
        }
        const bool frequent = (now - std::exchange(idle_since_, now)) / 2 < length;
        is_working_ = true;
        if (inputs_to_skip_ != 0) {
            --inputs_to_skip_;
        } else if (frequent) {
            poller_.start(now, length);
        }
    }

    /// Whether the input's turn is still under way.
    [[nodiscard]] bool is_working() const noexcept { return is_working_; }

    /// Time spent on a large batch is not idle time, so the spin and the gap to the next input both
    /// count from its end.
    void on_work_done(time_point now) noexcept
    {
        poller_.extend(now - std::exchange(idle_since_, now));
        is_working_ = false;
    }

    [[nodiscard]] bool is_spinning() const noexcept { return poller_.is_polling(); }

    /// Each spin that finds nothing doubles the number of inputs before the next.
    [[nodiscard]] bool keep_spinning(time_point now) noexcept
    {
        if (is_spinning() && !poller_.keep_polling(now)) {
            inputs_to_skip_ = (1U << misses_) - 1;
            misses_ = std::min(misses_ + 1, 10U);
        }
        return is_spinning();
    }

private:
    time_point idle_since_;
    bool is_working_ = false;
    poller poller_;
    unsigned misses_ = 0;
    unsigned inputs_to_skip_ = 0;
};

} // namespace act::detail
