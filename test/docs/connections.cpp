#include "context.hpp"

namespace manual::connections_page {

void show_tls()
{
#include "connections/tls.inc"
}

} // namespace manual::connections_page
