#include "nats/published_calls.hpp"

#include <algorithm>
#include <utility>

namespace act::nats::detail {

void published_calls::add(const call& added)
{
    while (place_of(added.id).id != 0 && place_of(added.id).id != added.id) {
        for (const call& moved : std::exchange(ring_, std::vector<call>(2 * ring_.size()))) {
            if (moved.id != 0) {
                place_of(moved.id) = moved;
            }
        }
    }
    place_of(added.id) = added;
}

std::vector<published_calls::call> published_calls::take_before(std::uint64_t end)
{
    std::vector<call> taken;
    for (call& each : ring_) {
        if (each.id != 0 && each.serial < end) {
            taken.push_back(std::exchange(each, {}));
        }
    }
    std::ranges::sort(taken, {}, &call::serial);
    return taken;
}

} // namespace act::nats::detail
