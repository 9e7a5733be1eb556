#pragma once

#include <act/core/issuer.hpp>
#include <act/core/timeout.hpp>

namespace act::rpc {

/// What is left of a caller's time. It counts down while the method runs, and reads as an
/// `act::timeout`. A copy holds the value of its moment.
class remaining_time {
public:
    remaining_time() noexcept = default;
    remaining_time(timeout left) noexcept : at_start_{left} {}
    remaining_time(const remaining_time& other) noexcept : at_start_{other} {}
    remaining_time(remaining_time&&) noexcept = default;
    remaining_time& operator=(remaining_time&&) noexcept = default;
    ~remaining_time() = default;

    remaining_time& operator=(const remaining_time& other) noexcept
    {
        return *this = remaining_time{other};
    }

    operator timeout() const noexcept
    {
        return loop_ != nullptr && is_finite() ? at_start_.duration() - (loop_->now() - start_)
                                               : at_start_;
    }

    [[nodiscard]] bool is_set() const noexcept { return at_start_.is_set(); }
    [[nodiscard]] bool is_finite() const noexcept { return at_start_.is_finite(); }

    [[nodiscard]] std::chrono::nanoseconds duration() const noexcept
    {
        return operator timeout().duration();
    }

    [[nodiscard]] time_point after(time_point start) const noexcept
    {
        return operator timeout().after(start);
    }

    /// \cond
    /// For the library's own layers. `loop` must outlive this and what it is moved to.
    void count_down(const issuer& loop, time_point start) noexcept
    {
        loop_ = &loop;
        start_ = start;
    }

    [[nodiscard]] timeout at_start() const noexcept { return at_start_; }

    /// A copy that goes on counting down.
    [[nodiscard]] remaining_time share() const noexcept
    {
        remaining_time copy{at_start_};
        copy.loop_ = loop_;
        copy.start_ = start_;
        return copy;
    }

    /// \endcond

private:
    timeout at_start_;
    const issuer* loop_ = nullptr;
    time_point start_;
};

} // namespace act::rpc
