// The same map and timers as usual Asio, on a connection that batches its reads and writes.

#include "calls/batched_connection.hpp"
#include "calls/contenders.hpp"
#include "calls/framed_ends.hpp"
#include "calls/futures.hpp"

#include <future>
#include <memory>

namespace bench::calls {

using batched_ends = framed_ends<batched_connection<plain_stream>>;

void batched_asio(const scenario& setup, demand& calls)
{
    batched_ends{setup}.call_back(calls);
}

void batched_futures(const scenario& setup, window& calls)
{
    batched_ends ends{setup};
    collect_futures(ends.sides(), calls, [&client = ends.first_client()](std::string_view request) {
        const auto promise = std::make_shared<std::promise<payload>>();
        client.async_call(request, [promise](std::error_code error, std::string_view reply) {
            check(error);
            promise->set_value(to_payload(reply));
        });
        return promise->get_future();
    });
}

} // namespace bench::calls
