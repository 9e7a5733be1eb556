#include <act/sim/random_source.hpp>

#include <stdexcept>

namespace act::sim {

std::uint64_t random_source::below(std::uint64_t bound)
{
    if (bound == 0) {
        throw std::invalid_argument{"there is nothing to choose from"};
    }
    return bits() % bound;
}

bool random_source::chance(double probability) noexcept
{
    return static_cast<double>(bits() >> 11) * 0x1p-53 < probability;
}

clock::duration random_source::between(timeout least, timeout most)
{
    const clock::duration span = most.duration() - least.duration();
    const std::uint64_t choices =
        span.count() < 0 ? 0 : static_cast<std::uint64_t>(span.count()) + 1;
    return least.duration() + clock::duration{static_cast<clock::rep>(below(choices))};
}

} // namespace act::sim
