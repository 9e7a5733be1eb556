#pragma once

#include <act/core/timeout.hpp>

#include <algorithm>
#include <cstdint>
#include <random>

namespace act::detail {

/// Pauses that double from `first` to `last`. Each is cut by up to half at random, so that the
/// clients of a server that restarts do not all return together.
class backoff {
public:
    backoff(timeout first, timeout last) noexcept : first_{first.duration()}, last_{last.duration()}
    {
    }

    [[nodiscard]] clock::duration next(std::uint64_t chance)
    {
        std::minstd_rand source{chance};
        const clock::duration pause = std::max(pause_, first_);
        pause_ = 2 * std::min(pause, last_ / 2);
        std::uniform_int_distribution<clock::rep> jittered{pause.count() / 2, pause.count()};
        return clock::duration{jittered(source)};
    }

    void reset() noexcept { pause_ = {}; }

private:
    clock::duration first_;
    clock::duration last_;
    clock::duration pause_{};
};

} // namespace act::detail
