#pragma once

#include "calls/echo.hpp"
#include "harness/check.hpp"
#include "harness/trial.hpp"

#include <cstddef>
#include <cstdint>

namespace bench::calls {

/// Numbers the calls of a trial, checks their replies, and says when to make more.
class window {
public:
    window(trial& run, std::size_t size) : run_{&run}, size_{size} { run.warm_up_for(size); }

    [[nodiscard]] std::size_t size() const { return size_; }

    std::uint64_t next_call() { return started_++; }

    /// Returns whether another call should take the place of this one.
    [[nodiscard]] bool replied(std::uint64_t call, const payload& reply)
    {
        check_reply(call, reply);
        ++finished_;
        return run_->count();
    }

    [[nodiscard]] bool drained() const { return finished_ == started_; }

    void check_drained() const { check(drained(), "a call was lost or repeated"); }

private:
    trial* run_;
    std::size_t size_;
    std::uint64_t started_ = 0;
    std::uint64_t finished_ = 0;
};

} // namespace bench::calls
