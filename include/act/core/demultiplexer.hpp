#pragma once

#include <act/core/detail/turn.hpp>
#include <act/core/driver.hpp>
#include <act/core/issuer.hpp>

#include <optional>

namespace act {

/// Takes tokens to their handlers in O(1), with deadlines and cancellation. It does no I/O and has
/// no clock, so any event loop can drive it. An `act::proactor` is one that Asio drives.
class demultiplexer : public issuer {
public:
    /// `outside` must outlive this object, or its `close()`.
    explicit demultiplexer(driver& outside, const limits& bounds = {});
    demultiplexer(const demultiplexer&) = delete;
    demultiplexer& operator=(const demultiplexer&) = delete;
    ~demultiplexer() { close(); }

    /// Destroys the pending handlers uncalled. Tickets stay safe to use. A handler may do this, or
    /// destroy the demultiplexer.
    void close() noexcept { state()->close(); }

    /// False inside a handler or a cancel hook, and once it is closed.
    [[nodiscard]] bool can_run_turn() const noexcept;

    /// Runs a bounded number of handlers, and wakes the driver if more are ready. A handler's
    /// exception leaves through here; the next turn goes on from the next handler.
    void run_turn();

    /// Calls `work()` inside a turn, and then the handlers that are ready. Only if
    /// `can_run_turn()`.
    template <class Work>
    void run_in_turn(Work&& work)
    {
        detail::turn turn{*state()};
        work();
        turn.dispatch();
    }

    /// When to take a turn if no wake comes first. Ask again after each turn.
    [[nodiscard]] std::optional<time_point> next_deadline() noexcept
    {
        return state()->deadlines().next_advance();
    }
};

} // namespace act
