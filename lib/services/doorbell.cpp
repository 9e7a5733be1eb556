#include "services/doorbell.hpp"

namespace act::detail {

const task_ops doorbell::doorbell_ops{&doorbell::run, task_kind::alarm};

doorbell::doorbell(const issuer& loop, unique_function<void()> callback)
    : loop_{loop.state()}, callback_{std::move(callback)}
{
    ops = &doorbell_ops;
}

void doorbell::ring() noexcept
{
    if (!ringing_.exchange(true)) {
        const inbox::lock held = loop_->inbox().acquire();
        if (!loop_->inbox().is_closed(held)) {
            loop_->inbox().push(held, *this);
        }
    }
}

void doorbell::silence() noexcept
{
    if (ringing_ && !loop_->is_closed()) {
        loop_->collect();
        unlink();
    }
}

void doorbell::run(dispatcher& /*loop*/, task& self)
{
    auto& bell = static_cast<doorbell&>(self);
    bell.ringing_ = false;
    bell.callback_();
}

} // namespace act::detail
