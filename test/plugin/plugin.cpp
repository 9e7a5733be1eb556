#include "plugin.hpp"

namespace act::test::plugin {

bool complete_by_bits(const issuer& loop, token bits, int number)
{
    return loop.complete(bits, answer{number});
}

void complete_erased(any_ticket work, int number)
{
    ticket<answer>::restore(std::move(work)).complete({number});
}

} // namespace act::test::plugin
