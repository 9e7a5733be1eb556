#include "conditions.hpp"

namespace simulation {

conditions conditions::of(std::uint64_t seed)
{
    act::sim::random_source random{~seed};
    const auto sometimes = [&random](double level) { return random.chance(0.5) ? level : 0; };

    conditions made;
    made.world.lateness = random.chance(0.5) ? 3ms : 0ms;
    made.service = {.max_delay = random.between(1ms, 60ms),
                    .repeat = sometimes(0.4),
                    .lose = sometimes(0.1),
                    .drop = sometimes(0.05)};
    made.network.max_delay = random.between(50us, 4ms);
    made.network.split = sometimes(0.4);
    made.has_bulk = random.chance(0.05);
    if (!made.has_bulk && random.chance(0.3)) {
        made.network.buffer = 100 + random.below(1000);
    }
    made.is_calm = random.chance(0.15);
    if (made.is_calm) {
        return made;
    }

    made.upheaval = random.chance(0.5) ? 0.15 : 0.03;
    made.network.stall = sometimes(0.02);
    made.network.max_stall = random.between(10ms, 2s);
    made.network.reset = sometimes(0.01);
    made.channel.first_backoff = random.between(1ms, 20ms);
    made.channel.last_backoff = random.between(20ms, 500ms);
    made.channel.stay_connected = random.chance(0.15);
    if (random.chance(0.5)) {
        made.channel.connect_timeout = random.between(50ms, 500ms);
        made.channel.stall_timeout = random.between(100ms, 1s);
        made.channel.peer_timeout = random.between(200ms, 1s);
        made.channel.close_timeout = random.between(10ms, 200ms);
    }
    if (random.chance(0.2)) {
        made.channel.max_calls = 2 + random.below(6);
    }
    if (random.chance(0.2)) {
        made.channel.max_unread_replies = 100 + random.below(1000);
    }
    if (random.chance(0.1)) {
        made.channel.max_queued = 1000 + random.below(4000);
    }
    if (random.chance(0.1)) {
        made.limits.max_pending = 4 + random.below(16);
    }
    if (random.chance(0.15)) {
        made.max_concurrent = 1 + random.below(8);
    }
    if (random.chance(0.15)) {
        made.max_memory = 1000 * (20 + random.below(200));
    }
    if (random.chance(0.3)) {
        made.method_time = random.between(1ms, 30ms);
    }
    return made;
}

} // namespace simulation
