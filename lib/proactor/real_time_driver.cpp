#include "proactor/real_time_driver.hpp"

#include "proactor/spinner.hpp"

#include <act/asio.hpp>

#include ACT_ASIO_HEADER(execution/outstanding_work.hpp)
#include ACT_ASIO_HEADER(prefer.hpp)
#include ACT_ASIO_HEADER(steady_timer.hpp)

#include <optional>

namespace act::detail {
namespace {

/// One Asio timer serves all deadlines.
class real_time_driver final : public asio_driver {
public:
    explicit real_time_driver(const asio::any_io_executor& executor)
        : asio_driver{executor}, timer_{executor}
    {
    }

    time_point now() noexcept override { return clock::now(); }

    std::chrono::system_clock::time_point wall_time() noexcept override
    {
        return std::chrono::system_clock::now();
    }

    void expect_input(clock::duration spin) noexcept override { spinner_.on_input(now(), spin); }

    void close() noexcept override
    {
        demultiplexer().close();
        disarm();
        work_.reset();
    }

private:
    void settle() noexcept override
    {
        if (demultiplexer().is_closed()) {
            return;
        }
        if (spinner_.is_working() || spinner_.is_spinning()) {
            const time_point time = now();
            if (spinner_.is_working()) {
                spinner_.on_work_done(time);
            }
            // With a turn always posted, Asio polls the sockets and does not sleep.
            if (spinner_.keep_spinning(time)) {
                wake();
            }
        }
        const bool pending = state()->pending() != 0;
        if (!pending) {
            work_.reset();
        } else if (!work_) {
            work_ = asio::prefer(executor(), asio::execution::outstanding_work.tracked);
        }
        // A timer that is set too early stays set: one spare turn costs less than moving it often.
        const std::optional<time_point> next = demultiplexer().next_deadline();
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
        timer_.async_wait([this, keep = shared_from_this(), when](std::error_code replaced) {
            if (!replaced && armed_for_ == when) {
                armed_for_.reset();
                take_turn();
            }
        });
    }

    void disarm()
    {
        if (std::exchange(armed_for_, std::nullopt)) {
            timer_.cancel();
        }
    }

    spinner spinner_;
    asio::steady_timer timer_;
    std::optional<time_point> armed_for_;
    std::optional<asio::any_io_executor> work_;
};

} // namespace

std::shared_ptr<asio_driver> make_real_time_driver(const asio::any_io_executor& executor)
{
    return std::make_shared<real_time_driver>(executor);
}

} // namespace act::detail
