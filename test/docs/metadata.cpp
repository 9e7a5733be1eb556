#include "context.hpp"

namespace manual::metadata_page {

// In a namespace, its `main` is an ordinary function with no return.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wreturn-type"
#include "metadata/metadata.inc"
#pragma GCC diagnostic pop

void show_forwarding()
{
#include "metadata/what_travels_on.inc"
}

void show_the_caller()
{
#include "metadata/who_is_calling.inc"
}

} // namespace manual::metadata_page
