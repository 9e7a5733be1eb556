#pragma once

#include <act/core/timeout.hpp>

#include <chrono>
#include <optional>

namespace act::detail {

/// The period for which a thread polls for work before it sleeps, since being woken is slow.
class poller {
public:
    /// About what it costs to sleep and be woken.
    static constexpr std::chrono::microseconds default_length{30};

    /// For polling memory that another thread writes. Each look takes a cache line from that
    /// thread, so looks are spaced to let a batch build up.
    static constexpr std::chrono::microseconds shared_memory_interval{2};

    void start(time_point now, timeout length = default_length) noexcept
    {
        end_ = length.after(now);
    }

    void extend(timeout length) noexcept
    {
        if (end_) {
            start(*end_, length);
        }
    }

    void stop() noexcept { end_.reset(); }
    [[nodiscard]] bool is_polling() const noexcept { return end_.has_value(); }

    /// False, and it stops, once the period is over.
    [[nodiscard]] bool keep_polling(time_point now) noexcept
    {
        if (end_ && now >= *end_) {
            stop();
        }
        return is_polling();
    }

private:
    std::optional<time_point> end_;
};

} // namespace act::detail
