#include "sim/virtual_driver.hpp"

namespace act::sim::detail {

std::chrono::system_clock::time_point virtual_driver::wall_time() noexcept
{
    constexpr std::chrono::sys_days first_day{std::chrono::year{2000} / 1 / 1};
    return std::chrono::floor<std::chrono::system_clock::duration>(first_day +
                                                                   (now() - timeline::start));
}

void virtual_driver::fill_random(std::span<std::byte> bytes)
{
    for (std::byte& each : bytes) {
        each = static_cast<std::byte>(random_.bits());
    }
}

void virtual_driver::close() noexcept
{
    demultiplexer().close();
    time_.remove(wake_up_);
    world_.reset();
}

void virtual_driver::settle() noexcept
{
    if (demultiplexer().is_closed()) {
        return;
    }
    const std::optional<time_point> next = demultiplexer().next_deadline();
    if (std::exchange(deadline_, next) == next) {
        return;
    }
    time_.remove(wake_up_);
    if (next) {
        // With no lateness, no random number is drawn. Otherwise adding an alarm, such as an
        // inspector's, would change every later random choice.
        constexpr clock::duration none{};
        const timeout late = lateness_.duration() == none ? none : random_.between(none, lateness_);
        wake_up_ = time_.add(late.after(*next), [this] {
            deadline_.reset();
            wake();
        });
    }
}

} // namespace act::sim::detail
