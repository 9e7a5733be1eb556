// A shared library that hides its symbols, as a user's plug-in may.
#pragma once

#include <act/core/issuer.hpp>

namespace act::test::plugin {

struct answer {
    int number = 0;
};

[[gnu::visibility("default")]] bool complete_by_bits(const issuer& loop, token bits, int number);
[[gnu::visibility("default")]] void complete_erased(any_ticket work, int number);

} // namespace act::test::plugin
