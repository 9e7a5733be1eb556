#include <act/rpc/detail/topic_wire.hpp>

#include <algorithm>
#include <chrono>

namespace act::rpc::detail::topic_wire {
namespace {

std::chrono::nanoseconds unix_now(const initiator& loop)
{
    return loop.driver()->wall_time().time_since_epoch();
}

} // namespace

queue_options encode(const subscriber_options& chosen)
{
    const timeout life = chosen.time_to_live;
    return {chosen.queue_size, static_cast<std::uint8_t>(chosen.when_full),
            life.is_finite() ? std::optional{life.duration().count()} : std::nullopt};
}

subscriber_options decode(const queue_options& chosen)
{
    const auto& [size, policy, life] = chosen;
    return {.queue_size = size,
            .when_full = static_cast<overflow>(policy),
            .time_to_live = life ? timeout{std::chrono::nanoseconds{*life}} : timeout{}};
}

description encode(const topic_description& topic)
{
    return {topic.type, topic.buffers.max_size, topic.buffers.blocks};
}

topic_description decode(const description& topic)
{
    const auto& [type, max_size, blocks] = topic;
    return {.type = type, .buffers = {max_size, blocks}};
}

std::int64_t encode_time(const initiator& loop, time_point published)
{
    return published == time_point{} ? 0 : (unix_now(loop) - (loop.now() - published)).count();
}

time_point decode_time(const initiator& loop, std::int64_t published)
{
    if (published <= 0) {
        return {};
    }
    // A sender whose clock runs ahead cannot make a message younger than its arrival.
    const std::chrono::nanoseconds now = unix_now(loop);
    return loop.now() - (now - std::min(now, std::chrono::nanoseconds{published}));
}

} // namespace act::rpc::detail::topic_wire
