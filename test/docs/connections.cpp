#include "context.hpp"

namespace manual::connections_page {

void show_tls()
{
#include "connections/tls.inc"
}

void show_waiting()
{
#include "connections/a_peer_that_is_down.inc"
}

} // namespace manual::connections_page
