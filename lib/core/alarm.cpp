#include <act/core/alarm.hpp>

namespace act {

const detail::task_ops alarm::alarm_ops{
    [](detail::dispatcher& /*loop*/, detail::task& self) { static_cast<alarm&>(self).callback_(); },
    detail::task_kind::alarm};

alarm::alarm(const issuer& loop, detail::unique_function<void()> callback)
    : loop_{loop.state()}, callback_{std::move(callback)}
{
    ops = &alarm_ops;
}

void alarm::cancel() noexcept
{
    if (is_set()) {
        loop_->check_thread();
        unlink();
        loop_->request_turn(); // The driver may be waiting for this alarm alone.
    }
}

} // namespace act
