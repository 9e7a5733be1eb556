#include <act/topic/inlet.hpp>

namespace act {

any_inlet::any_inlet(std::shared_ptr<detail::subscriber_state> subscriber, act::token token)
    : state_{std::make_shared<detail::topic_state>(subscriber->topic)},
      waker_{subscriber->loop,
             [this] {
                 const auto held = state_->acquire();
                 for (detail::subscriber_queue* const queue : state_->queues()) {
                     queue->wake();
                 }
             }},
      subscriber_{std::move(subscriber)},
      token_{token}
{
}

bool any_inlet::open(const topic_description& offered)
{
    return !state_->open(offered) && state_->subscribers() != 0;
}

void any_inlet::skip(std::uint64_t count)
{
    const auto held = state_->acquire();
    for (detail::subscriber_queue* const queue : state_->queues()) {
        queue->skip(count);
    }
}

void any_inlet::throttle(act::token source)
{
    const auto check_room = [&state = *state_] { return state.check_room(); };
    if (state_->try_now(check_room) != errc::overloaded) {
        return;
    }
    loop().pause(source);
    // This wait needs no parent. When the subscription ends, its queue is removed, which makes
    // room.
    const auto resume = [on = loop(), source](const event<void>& /*room*/) { on.resume(source); };
    ticket<void> room = loop().start<void>(resume);
    if (room.stopped()) {
        close(room.stop_reason());
        // Otherwise the source would stay paused, and block its publisher for ever.
        loop().cancel(source);
        return;
    }
    state_->await(std::move(room), [check_room](detail::no_value&) { return check_room(); });
}

} // namespace act
