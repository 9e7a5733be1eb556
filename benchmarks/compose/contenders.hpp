#pragma once

#include "harness/check.hpp"
#include "harness/numbered_window.hpp"
#include "harness/trial.hpp"

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace bench::compose {

inline constexpr std::size_t in_flight = 256;
/// Of each whole operation.
inline constexpr std::chrono::seconds deadline{30};
/// Of a child that is to lose, and before a hedge.
inline constexpr std::chrono::seconds long_wait{10};

enum class shape : std::uint8_t {
    nested,    ///< Each of `size` layers starts a child in the next, and passes its result up.
    forwarded, ///< The work is posted on `size` times, and the last layer answers the caller.
    all,       ///< `size` children, each one post, and all their results.
    first,     ///< One post races timers, `size` children in all. The timers are cancelled.
    retry,     ///< The attempts fail, with no pause between, until number `size`.
    hedge,     ///< The first attempt answers before a second is due.
};

/// Keeps `in_flight` operations going. Each gives back its own number.
class numbered_operations {
public:
    explicit numbered_operations(trial& run) : window_{run, in_flight} {}

    std::uint64_t start() { return window_.start(); }

    /// Returns whether another operation should take the place of this one.
    [[nodiscard]] bool finish(std::uint64_t number, std::uint64_t result)
    {
        check(result == number, "a result reached the wrong handler");
        return window_.finish();
    }

    void check_drained() const { window_.check_drained(); }

private:
    numbered_window window_;
};

void with_act(trial& run, shape form, std::size_t size);
void by_hand(trial& run, shape form, std::size_t size);

/// Whether `cancellably` has that case. A parallel group's size is fixed at compile time.
bool has_cancellable(shape form, std::size_t size);
void cancellably(trial& run, shape form, std::size_t size);

} // namespace bench::compose
