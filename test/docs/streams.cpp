#include "context.hpp"

namespace manual::streams_page {

// In a namespace, its `main` is an ordinary function with no return.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wreturn-type"
#include "streams/streams.inc"
#pragma GCC diagnostic pop

coroutine show_both_ways()
{
#include "streams/both_ways_at_once.inc"
}

} // namespace manual::streams_page
