#pragma once

#include <act/core/detail/unique_function.hpp>
#include <act/core/timeout.hpp>

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>

namespace act::sim::detail {

/// Counts the users of a world.
using lease = std::shared_ptr<const void>;

/// A virtual clock, and what is to happen when. Events at one time keep the order of their adding.
class timeline {
public:
    using action = act::detail::unique_function<void()>;

    struct place {
        time_point when;
        std::uint64_t order;

        friend auto operator<=>(const place&, const place&) = default;
    };

    /// Not zero, which means "not set" in a topic's message.
    static constexpr time_point start{std::chrono::hours{1}};

    [[nodiscard]] time_point now() const noexcept { return now_; }

    /// A time that has passed is now, and `time_point::max()` never comes.
    place add(time_point when, action what);

    /// Does nothing if `added` is empty, or its event has happened.
    void remove(std::optional<place>& added) noexcept;

    /// Moves to the next event and runs it. False if there is none up to `limit`.
    bool run_next(time_point limit);

    /// Events that this passes are late, and are the next to run.
    void move_to(time_point when) noexcept;

    /// Destroys the events uncalled, and any that are added later.
    void close() noexcept;

private:
    std::map<place, action> events_;
    time_point now_ = start;
    std::uint64_t added_ = 0;
    bool closed_ = false;
};

} // namespace act::sim::detail
