#pragma once

#include <act/core/detail/record.hpp>
#include <act/core/driver.hpp>

#include <memory>
#include <optional>

namespace act::detail {

class deadline_wheel;

/// Turns timeouts into deadlines, and finds the tasks whose deadline has passed.
///
/// Reading the clock costs more than all the rest of an operation, and a cached reading would fire
/// early. So a timeout stays a length until the turn ends, and one reading then stamps them all.
class deadline_queue {
public:
    explicit deadline_queue(driver& source);
    ~deadline_queue();

    void start(record& timed, timeout length) noexcept
    {
        timed.flags.timed = true;
        timed.deadline = length.duration();
        if (length.is_finite()) {
            unstamped_.push_back(timed);
        }
    }

    /// Gives `child` the earlier of its own deadline and its parent's.
    void inherit(record& child, const record& parent) noexcept;
    void insert(task& timed, time_point when) noexcept;

    [[nodiscard]] timeout time_left(const record& of) const noexcept
    {
        if (!of.flags.timed) {
            return {};
        }
        return of.flags.stamped ? of.deadline - clock_.now().time_since_epoch() : of.deadline;
    }

    /// Moves the tasks whose deadline has passed to `due()`.
    void advance() noexcept;
    void stamp_outside_turn() noexcept;

    void stamp_at_end_of_turn() noexcept
    {
        if (!unstamped_.empty()) {
            read_clock();
        }
        stamps_outside_turn_ = 0;
    }

    [[nodiscard]] task_list& due() noexcept { return due_; }
    [[nodiscard]] bool has_due() const noexcept { return !due_.empty(); }
    [[nodiscard]] std::optional<time_point> next_advance() noexcept;
    [[nodiscard]] time_point last_reading() const noexcept { return last_reading_; }

    void clear() noexcept;

private:
    void read_clock() noexcept;

    task_list unstamped_;
    task_list due_;
    driver& clock_;
    const std::unique_ptr<deadline_wheel> wheel_;
    time_point last_reading_;
    unsigned stamps_outside_turn_ = 0;
};

} // namespace act::detail
