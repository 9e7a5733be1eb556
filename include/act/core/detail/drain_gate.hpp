#pragma once

#include <act/core/ticket.hpp>

#include <utility>
#include <vector>

namespace act::detail {

/// The state of a graceful stop: whether new work is refused, and who waits for the rest to finish.
///
/// Every drain follows one rule: a cancel or a timeout ends that wait, and cancels the work that is
/// left. Destroying it ends the waits as `errc::abandoned`.
class drain_gate {
public:
    [[nodiscard]] bool is_closed() const noexcept { return closed_; }

    /// Refuses new work, with nobody waiting.
    void close() noexcept { closed_ = true; }

    /// Refuses new work, and keeps `waiter` until `notify_idle`. If the waiter is cancelled first,
    /// `cancel_rest()` is called, which may be inside this call.
    template <class CancelRest>
    void close(ticket<void> waiter, CancelRest cancel_rest)
    {
        close();
        waiters_.emplace_back(std::move(waiter)).on_cancel(std::move(cancel_rest));
    }

    /// Accepts work again, as when a server is told to listen after a drain.
    void reopen() noexcept { closed_ = false; }

    /// Completes the waiters. Call it whenever no work is left, including right after `close`.
    void notify_idle() noexcept
    {
        if (!waiters_.empty()) [[unlikely]] {
            for (ticket<void>& waiter : std::exchange(waiters_, {})) {
                std::move(waiter).complete();
            }
        }
    }

private:
    std::vector<ticket<void>> waiters_;
    bool closed_ = false;
};

} // namespace act::detail
