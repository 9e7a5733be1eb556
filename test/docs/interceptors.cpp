#include "context.hpp"

namespace manual::interceptors_page {

// In a namespace, its `main` is an ordinary function with no return.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wreturn-type"
#include "interceptors/interceptors.inc"
#pragma GCC diagnostic pop

void show_waiting()
{
#include "interceptors/interceptors_that_wait.inc"
}

} // namespace manual::interceptors_page
