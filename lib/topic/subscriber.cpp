#include <act/topic/subscriber.hpp>

#include <fmt/format.h>

namespace act::detail {

act::error check(const subscriber_options& chosen)
{
    if (chosen.queue_size == 0 || chosen.queue_size > subscriber_options::max_queue_size) {
        return explain(errc::bad_arguments,
                       fmt::format("a queue size must be from 1 to {}, not {}",
                                   subscriber_options::max_queue_size, chosen.queue_size));
    }
    if (chosen.when_full > overflow::refuse_newest) {
        return explain(errc::bad_arguments, "unknown policy for a full queue");
    }
    return {};
}

subscriber_statistics statistics_of(const subscriber_state& counted) noexcept
{
    return {.received = counted.received,
            .overwritten = counted.overwritten,
            .refused = counted.refused,
            .expired = counted.expired,
            .lost = counted.lost};
}

} // namespace act::detail
