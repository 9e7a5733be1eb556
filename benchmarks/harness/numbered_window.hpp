#pragma once

#include "harness/check.hpp"
#include "harness/trial.hpp"

#include <cstddef>
#include <cstdint>

namespace bench {

/// Numbers the operations of a trial that keeps a fixed number in flight.
class numbered_window {
public:
    numbered_window(trial& run, std::size_t size) : run_{&run} { run.warm_up_for(size); }

    std::uint64_t start() { return started_++; }

    /// Returns whether another operation should take the place of this one.
    [[nodiscard]] bool finish()
    {
        ++finished_;
        return run_->count();
    }

    void check_drained() const
    {
        check(finished_ == started_, "an operation was lost or repeated");
    }

private:
    trial* run_;
    std::uint64_t started_ = 0;
    std::uint64_t finished_ = 0;
};

} // namespace bench
