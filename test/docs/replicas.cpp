#include "context.hpp"

#include <act/rpc/replica_set.hpp>

namespace manual::replicas_page {

coroutine show_replicas()
{
#include "replicas/replicas.inc"
}

void show_a_name()
{
#include "replicas/from_a_name.inc"
}

void show_policies()
{
#include "replicas/when_a_call_is_sent_again.inc"
}

} // namespace manual::replicas_page
