#pragma once

#include "harness/check.hpp"

#include <asio/any_io_executor.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>

namespace bench::calls {

/// Numbers the calls of one run, and says when to make them.
class demand {
public:
    /// Makes one call. Callers are dealt the places in turn.
    using starter = std::function<void(std::size_t place)>;

    demand() = default;
    demand(const demand&) = delete;
    demand& operator=(const demand&) = delete;
    virtual ~demand() = default;

    /// Starts, now or later on `client`, every call that does not take the place of another.
    virtual void begin(const asio::any_io_executor& client, starter start) = 0;

    /// Called when the last reply is in.
    void on_end(std::function<void()> hook) { on_end_ = std::move(hook); }

    std::uint64_t next_call() { return started_++; }

    /// Returns whether another call should take the place of this one.
    [[nodiscard]] bool finish(std::uint64_t call)
    {
        ++finished_;
        const next step = after(call);
        if (step == next::nothing && drained() && on_end_) {
            on_end_();
        }
        return step == next::call_now;
    }

    [[nodiscard]] bool drained() const { return finished_ == started_; }

    void check_drained() const { check(drained(), "a call was lost or repeated"); }

protected:
    enum class next : std::uint8_t { call_now, call_later, nothing };

private:
    virtual next after(std::uint64_t call) = 0;

    std::uint64_t started_ = 0;
    std::uint64_t finished_ = 0;
    std::function<void()> on_end_;
};

} // namespace bench::calls
