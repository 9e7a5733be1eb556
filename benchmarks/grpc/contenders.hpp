#pragma once

#include "calls/contenders.hpp"

#include <functional>
#include <string>

namespace bench::calls {

void act_over_grpc(const scenario& setup, window& calls);

// One stream of items of `setup.size` bytes.
void act_grpc_stream(const scenario& setup, trial& run);
void grpc_stream(const scenario& setup, trial& run);

/// Runs on the client's core, and is given the server's address.
using outside_client = std::function<void(const std::string&)>;

void act_grpc_server(const scenario& setup, const outside_client& client);
void grpc_server(const scenario& setup, const outside_client& client);

// The heap that both ends take together: for each connection that has made a call; and for each
// call that its method has yet to answer.
double act_grpc_bytes_per_connection(std::size_t count);
double grpc_bytes_per_connection(std::size_t count);
double act_grpc_bytes_per_call(std::size_t count);
double grpc_bytes_per_call(std::size_t count);

/// The growth of the heap across `add(count)`, for each of those.
double bytes_for_each(std::size_t count, const std::function<void(std::size_t)>& add);

} // namespace bench::calls
