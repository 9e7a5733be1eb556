#include "context.hpp"

namespace manual::overload_page {

void show_settings()
{
#include "overload/overload.inc"
}

} // namespace manual::overload_page
