// The same map and timers as usual Asio, on a connection that batches its reads and writes.

#include "calls/batched_connection.hpp"
#include "calls/contenders.hpp"
#include "calls/framed_rpc.hpp"

namespace bench::calls {

void batched_asio(trial& run, std::size_t in_flight)
{
    framed_echo<batched_connection>{run, in_flight}.run();
}

} // namespace bench::calls
