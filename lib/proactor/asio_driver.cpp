#include <act/proactor/detail/asio_driver.hpp>

#include <asio/execution/outstanding_work.hpp>
#include <asio/post.hpp>
#include <asio/prefer.hpp>
#include <asio/steady_timer.hpp>

#include <atomic>
#include <optional>

namespace act::detail {
namespace {

/// Follows the steady clock, with one Asio timer for all deadlines.
class real_time_driver final : public asio_driver,
                               public std::enable_shared_from_this<real_time_driver> {
public:
    real_time_driver(const asio::any_io_executor& executor, const limits& bounds)
        : asio_driver{executor, bounds}, timer_{executor}
    {
    }

    time_point now() noexcept override { return clock::now(); }

    void wake() noexcept override
    {
        if (!turn_posted_.exchange(true, std::memory_order_acq_rel)) {
            asio::post(executor(), [self = shared_from_this()] {
                self->turn_posted_.exchange(false, std::memory_order_acq_rel);
                self->take_turn();
            });
        }
    }

    void close() noexcept override
    {
        state()->close();
        disarm();
        work_.reset();
    }

private:
    void take_turn()
    {
        state()->forget_turn_request();
        if (!can_take_turn()) {
            return; // A handler is polling its own io_context; the turn that it is in goes on.
        }
        const settle_on_exit settle{*this};
        dispatcher::turn turn{*state()};
        turn.read_clock();
        turn.dispatch();
    }

    void settle() noexcept override
    {
        if (state()->is_closed()) {
            return;
        }
        const bool pending = state()->pending() != 0;
        if (!pending) {
            work_.reset();
        } else if (!work_) {
            work_ = asio::prefer(executor(), asio::execution::outstanding_work.tracked);
        }
        // A timer that is set too early stays set: one spare turn costs less than moving it often.
        const std::optional<time_point> next = state()->next_deadline();
        if (next && (!armed_for_ || *next < *armed_for_)) {
            arm(*next);
        } else if (!next && !pending) {
            disarm();
        }
    }

    void arm(time_point when)
    {
        armed_for_ = when;
        timer_.expires_at(when);
        timer_.async_wait([self = shared_from_this(), when](std::error_code replaced) {
            if (!replaced && self->armed_for_ == when) {
                self->armed_for_.reset();
                self->take_turn();
            }
        });
    }

    void disarm()
    {
        if (std::exchange(armed_for_, std::nullopt)) {
            timer_.cancel();
        }
    }

    asio::steady_timer timer_;
    std::optional<time_point> armed_for_;
    std::optional<asio::any_io_executor> work_;
    std::atomic<bool> turn_posted_ = false;
};

} // namespace

std::shared_ptr<asio_driver> asio_driver::make(const asio::any_io_executor& executor,
                                               const limits& bounds)
{
    return std::make_shared<real_time_driver>(executor, bounds);
}

asio_driver::asio_driver(asio::any_io_executor executor, const limits& bounds)
    : executor_{std::move(executor)}, state_{std::make_shared<dispatcher>(*this, bounds)}
{
}

bool asio_driver::can_take_turn() const noexcept
{
    if (state_->is_closed() || state_->turn_is_on_this_thread()) {
        return false;
    }
    state_->check_thread();
    return initiations_ == 0 && !state_->is_notifying();
}

} // namespace act::detail
