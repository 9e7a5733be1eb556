#pragma once

#include <act/core/alarm.hpp>

namespace act::rpc::detail {

/// Adds up how late a loop is, by an alarm in each millisecond. So that a quiet server can sleep,
/// it does so only for a moment after each `watch`.
class lateness_meter {
public:
    explicit lateness_meter(const issuer& loop) : loop_{loop}, tick_{loop, [this] { on_tick(); }} {}

    void watch(time_point now) noexcept
    {
        until_ = now + watch_length;
        if (!tick_.is_set()) {
            tick_.at(due_ = now + period);
        }
    }

    void stop() noexcept
    {
        if (tick_.is_set()) [[unlikely]] {
            tick_.cancel();
        }
    }

    [[nodiscard]] clock::duration total(time_point now) const noexcept
    {
        return total_ + (tick_.is_set() ? overdue(now) : clock::duration{});
    }

private:
    static constexpr std::chrono::milliseconds period{1};
    static constexpr std::chrono::milliseconds watch_length{100};

    /// An alarm can be a period late on an idle loop.
    [[nodiscard]] clock::duration overdue(time_point now) const noexcept
    {
        return now > due_ + period ? now - due_ : clock::duration{};
    }

    void on_tick() noexcept
    {
        const time_point now = loop_.now();
        total_ += overdue(now);
        if (now < until_) {
            tick_.at(due_ = now + period);
        }
    }

    const issuer& loop_;
    alarm tick_;
    time_point due_;
    time_point until_;
    clock::duration total_{};
};

} // namespace act::rpc::detail
