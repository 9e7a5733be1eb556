#pragma once

#include "calls/demand.hpp"
#include "calls/scenario.hpp"
#include "calls/window.hpp"
#include "harness/trial.hpp"

namespace bench::calls {

// These meet any demand, in any scenario, except that of the hand-written ones only the last has
// TLS.
void act_by_index(const scenario& setup, demand& calls);
void usual_asio(const scenario& setup, demand& calls);
void batched_asio(const scenario& setup, demand& calls);
void batched_tls(const scenario& setup, demand& calls);

// These keep a window of small messages on one connection. ZeroMQ takes any message.
void act_by_pointer(const scenario& setup, window& calls);
void act_by_reference(const scenario& setup, window& calls);
void act_by_queue(const scenario& setup, window& calls);
void act_coroutines(const scenario& setup, window& calls);
void act_futures(const scenario& setup, window& calls);
void batched_futures(const scenario& setup, window& calls);
void std_thread(const scenario& setup, window& calls);
void std_async(const scenario& setup, window& calls);
void zeromq(const scenario& setup, window& calls);
void grpc_queue(const scenario& setup, window& calls);
void capnp_rpc(const scenario& setup, window& calls);

// These stream items of `setup.size` bytes to one caller.
void act_stream(const scenario& setup, trial& run);
void act_typed_stream(const scenario& setup, trial& run);
void batched_stream(const scenario& setup, trial& run);
/// The same from the caller to the method.
void act_upload(const scenario& setup, trial& run);

} // namespace bench::calls
