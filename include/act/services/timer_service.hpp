#pragma once

#include <act/proactor/initiator.hpp>
#include <act/services/detail/service_handle.hpp>

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace act {

/// Any number of timers on the proactor's deadline wheel. None fires early.
///
/// It belongs to its proactor's thread or strand. Destroying it ends its timers as
/// `errc::cancelled`.
class timer_service {
public:
    using executor_type = initiator::executor_type;

    explicit timer_service(const initiator& loop);
    timer_service(const timer_service&) = delete;
    timer_service& operator=(const timer_service&) = delete;
    ~timer_service();

    [[nodiscard]] executor_type get_executor() const noexcept
    {
        return handle_.loop().get_executor();
    }

    /// Signature: `void(std::error_code)`.
    /// Cancellation: at once, and it wins until the moment that the handler runs.
    template <class Token = default_token>
    auto async_wait(timeout delay, Token&& token = {})
    {
        return handle_.async<void>(std::forward<Token>(token),
                                   [delay](timer_service& self, ticket<void> work) {
                                       const time_point now = self.now();
                                       self.wait(std::move(work), delay.after(now), now);
                                   });
    }

    /// As `async_wait`, for a time on the clock of `loop.now()`.
    template <class Token = default_token>
    auto async_wait_until(time_point when, Token&& token = {})
    {
        return handle_.async<void>(std::forward<Token>(token),
                                   [when](timer_service& self, ticket<void> work) {
                                       self.wait(std::move(work), when, self.now());
                                   });
    }

    /// Ticks at each multiple of `period` from now, until it is cancelled. Ticks that the handler
    /// is too late for are merged: the value is how many periods have ended since the last event.
    ///
    /// Signature: `void(std::error_code, std::uint64_t)`, repeating. A period of zero gives
    /// `errc::bad_arguments`.
    /// Cancellation: at once. No tick follows it.
    template <class Token = default_token>
    auto async_every(timeout period, Token&& token = {})
    {
        return handle_.async<std::uint64_t>(
            std::forward<Token>(token), [period](timer_service& self, ticket<std::uint64_t> work) {
                self.repeat(std::move(work), period);
            });
    }

private:
    class timer;

    [[nodiscard]] time_point now() const noexcept { return handle_.loop().now(); }
    void wait(ticket<void> work, time_point when, time_point now);
    void repeat(ticket<std::uint64_t> work, timeout period);
    timer& idle_timer();

    detail::service_handle<timer_service> handle_;
    std::vector<std::unique_ptr<timer>> timers_;
    timer* first_idle_ = nullptr;
};

} // namespace act
