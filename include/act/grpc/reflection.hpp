#pragma once

#include <act/rpc/server.hpp>

namespace act::grpc {

/// Serves gRPC's server reflection, by which `grpcurl` and its like learn of the services that are
/// bound, now or later, and of every message type in the program.
void enable_reflection(rpc::server& server);

} // namespace act::grpc
