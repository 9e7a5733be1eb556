#include "core/wake_up_event.hpp"

namespace act::detail {

const task_ops wake_up_event::event_ops{&wake_up_event::run, task_kind::alarm};

wake_up_event::wake_up_event(const issuer& loop, unique_function<void()> callback)
    : loop_{loop.state()}, callback_{std::move(callback)}
{
    ops = &event_ops;
}

void wake_up_event::notify() noexcept
{
    if (!is_set_.exchange(true)) {
        const inbox::lock held = loop_->inbox().acquire();
        if (!loop_->inbox().is_closed(held)) {
            loop_->inbox().push(held, *this);
        }
    }
}

void wake_up_event::cancel() noexcept
{
    if (is_set_ && !loop_->is_closed()) {
        loop_->collect();
        unlink();
    }
}

void wake_up_event::run(dispatcher& /*loop*/, task& self)
{
    auto& event = static_cast<wake_up_event&>(self);
    event.is_set_ = false;
    event.callback_();
}

} // namespace act::detail
