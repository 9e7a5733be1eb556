#include "context.hpp"

namespace manual::rpc_page {

coroutine show_remote_calls()
{
#include "rpc/remote_calls.inc"
}

#include "rpc/values.inc"

void show_gateways(act::rpc::server& gateway, act::rpc::client& upstream)
{
#include "rpc/gateways.inc"
}

void show_replicas(act::rpc::server& gateway)
{
#include "rpc/replicas.inc"
}

void show_several_cores()
{
#include "rpc/several_cores.inc"
}

} // namespace manual::rpc_page
