#include <act/services/timer_service.hpp>

#include <act/core/alarm.hpp>

namespace act {

/// An alarm that serves one operation after another.
class timer_service::timer {
public:
    explicit timer(timer_service& owner)
        : owner_{owner}, alarm_{owner.handle_.loop(), [this] { once_ ? fire() : tick(); }}
    {
    }

    ~timer()
    {
        std::move(once_).fail(errc::cancelled);
        std::move(ticks_).fail(errc::cancelled);
    }

    void wait(ticket<void> work, time_point when)
    {
        once_ = std::move(work);
        once_.on_cancel([this] { retire(); });
        alarm_.at(when);
    }

    void repeat(ticket<std::uint64_t> work, timeout period)
    {
        ticks_ = std::move(work);
        ticks_.on_cancel([this] { retire(); });
        ticks_.set_capacity(1);
        ticks_.on_room([this] { tick(); });
        period_ = period;
        last_tick_ = owner_.now();
        alarm_.at(period.after(last_tick_));
    }

    timer* next_idle = nullptr;

private:
    void fire()
    {
        std::move(once_).complete();
        retire();
    }

    // While the last tick is undelivered the alarm stays unset. `on_room` then calls this again.
    void tick()
    {
        const auto periods = (owner_.now() - last_tick_) / period_.duration();
        if (ticks_.emit(static_cast<std::uint64_t>(periods)) == emitted::accepted) {
            last_tick_ += periods * period_.duration();
            alarm_.at(period_.after(last_tick_));
        }
    }

    void retire() noexcept
    {
        alarm_.cancel();
        once_ = {};
        ticks_ = {};
        next_idle = std::exchange(owner_.first_idle_, this);
    }

    timer_service& owner_;
    alarm alarm_;
    ticket<void> once_;
    ticket<std::uint64_t> ticks_;
    timeout period_;
    /// When the last tick was due, not when it came, so that lateness does not add up.
    time_point last_tick_;
};

timer_service::timer_service(const initiator& loop) : handle_{loop, *this} {}

timer_service::~timer_service() = default;

void timer_service::wait(ticket<void> work, time_point when, time_point now)
{
    work.default_label("timer");
    work.make_revocable();
    if (when <= now) {
        std::move(work).complete();
    } else {
        idle_timer().wait(std::move(work), when);
    }
}

void timer_service::repeat(ticket<std::uint64_t> work, timeout period)
{
    work.default_label("periodic timer");
    work.make_revocable();
    if (period.duration() == clock::duration::zero()) {
        std::move(work).fail(explain(errc::bad_arguments, "a timer's period must be above zero"));
    } else {
        idle_timer().repeat(std::move(work), period);
    }
}

timer_service::timer& timer_service::idle_timer()
{
    if (first_idle_ == nullptr) {
        return *timers_.emplace_back(std::make_unique<timer>(*this));
    }
    return *std::exchange(first_idle_, first_idle_->next_idle);
}

} // namespace act
