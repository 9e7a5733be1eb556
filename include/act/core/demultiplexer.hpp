#pragma once

#include <act/core/driver.hpp>
#include <act/core/issuer.hpp>

#include <optional>

namespace act {

/// Takes tokens to their handlers in O(1), with deadlines and cancellation. It does no I/O and has
/// no clock, so any event loop can drive it. For Asio, use `act::proactor`.
class demultiplexer : public issuer {
public:
    /// `outside` must outlive this object.
    explicit demultiplexer(driver& outside, const limits& bounds = {});
    demultiplexer(const demultiplexer&) = delete;
    demultiplexer& operator=(const demultiplexer&) = delete;

    /// Destroys the pending handlers uncalled. Tickets stay safe to use.
    ~demultiplexer();

    /// Runs a bounded number of handlers, and wakes the driver if more are ready. A handler's
    /// exception leaves through here; the next turn goes on from the next handler.
    void run_turn();

    /// When to take a turn if no wake comes first. Ask again after each turn.
    [[nodiscard]] std::optional<time_point> next_deadline() noexcept;
};

} // namespace act
