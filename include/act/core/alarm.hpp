#pragma once

#include <act/core/detail/unique_function.hpp>
#include <act/core/issuer.hpp>

namespace act {

/// Runs a service's own housekeeping inside a turn. It has no token and is not counted as pending.
///
/// Each setting replaces the last and runs the callback once. Destroying the alarm, or its
/// proactor, unsets it. It belongs to the loop's thread.
class alarm : private detail::task {
public:
    alarm(const issuer& loop, detail::unique_function<void()> callback);
    alarm(const alarm&) = delete;
    alarm& operator=(const alarm&) = delete;
    ~alarm() { cancel(); }

    /// Never early. Keeps `io.run()` from returning meanwhile.
    void at(time_point when) noexcept { loop_->run_at(*this, when); }
    void after(timeout delay) noexcept { at(delay.after(loop_->now())); }

    /// After the handlers that are ready now. Those that it makes ready can run in the same turn.
    void soon() noexcept { loop_->run_soon(*this); }

    /// After the handlers of this turn, or of the next if none is under way: the time to flush.
    void at_end_of_turn() noexcept { loop_->run_at_end_of_turn(*this); }

    /// After the events that `shutdown()` queues; soon, if that has happened.
    void at_shutdown() noexcept { loop_->run_at_shutdown(*this); }

    /// Inside the destructor of the proactor, where no other alarm will run again: the last chance
    /// to end an Asio operation that only an alarm would have ended. The callback must not throw.
    void at_close() noexcept { loop_->run_at_close(*this); }

    void cancel() noexcept;

    [[nodiscard]] bool is_set() const noexcept { return is_linked(); }

private:
    static const detail::task_ops alarm_ops;

    std::shared_ptr<detail::dispatcher> loop_;
    detail::unique_function<void()> callback_;
};

} // namespace act
