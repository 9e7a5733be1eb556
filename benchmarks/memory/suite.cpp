// What the contenders of the dispatch suite take from the heap. It is a program of its own so that
// counting slows nothing that is timed.

#include "harness/suite.hpp"

#include "dispatch/act_contenders.hpp"
#include "dispatch/asio_contenders.hpp"
#include "dispatch/orders.hpp"
#include "dispatch/shapes.hpp"
#include "dispatch/standard_contenders.hpp"
#include "harness/check.hpp"
#include "harness/trial.hpp"
#include "memory/heap.hpp"

#include <cstddef>
#include <string>
#include <utility>

namespace bench {
namespace {

using namespace dispatch;

constexpr auto index_name = "act by index";
constexpr auto pointer_name = "act by pointer";
constexpr auto timer_name = "steady_timer";
constexpr double most_bytes = 160;

/// Counts all that the contender holds: its tables, its handlers, and the tickets or timers.
template <template <class> class Contender>
measurement bytes_each(std::size_t pending)
{
    return [pending](seconds /*length*/) {
        std::size_t ended = 0;
        const auto on_done = [&](auto& /*contender*/, std::size_t /*lane*/) { ++ended; };

        const double before = heap::bytes_in_use();
        Contender<decltype(on_done)> contender{pending, on_done};
        for (std::size_t lane = 0; lane < pending; ++lane) {
            contender.start(lane);
        }
        contender.context().poll(); // A turn of the loop arms the deadlines.
        const double held = heap::bytes_in_use() - before;
        check(ended == 0, "an operation ended while it should be pending");

        for (std::size_t lane = 0; lane < pending; ++lane) {
            contender.complete(lane);
        }
        contender.run();
        check(ended == pending, "an operation was lost or repeated");
        return held / static_cast<double>(pending);
    };
}

template <template <class> class Contender>
measurement waiting_allocations()
{
    return metered([](trial& run) { waiting<Contender>::drive(run, in_order(in_flight)); },
                   heap::allocations);
}

template <template <class> class Contender>
measurement batched_allocations()
{
    return metered(batched<Contender>, heap::allocations);
}

benchmark_case bytes_case(std::string name, std::size_t pending)
{
    return {.name = std::move(name),
            .description = "bytes for each of " + std::to_string(pending) +
                           " pending operations with a deadline and a 16-byte capture",
            .unit = unit::bytes,
            .act = {{index_name, bytes_each<act_by_index>(pending)},
                    {pointer_name, bytes_each<act_by_pointer>(pending)}},
            .peers = {{timer_name, bytes_each<asio_timer>(pending)}},
            .limit_targets = {{index_name, most_bytes}, {pointer_name, most_bytes}}};
}

benchmark_case small_loop_case()
{
    return {.name = "bytes-loop",
            .description = "bytes for a whole loop, with one pending operation and its deadline",
            .unit = unit::bytes,
            .act = {{index_name, bytes_each<act_by_index>(1)}},
            .peers = {{timer_name, bytes_each<asio_timer>(1)}},
            .limit_targets = {{index_name, 10'000}}};
}

benchmark_case waiting_case()
{
    return {.name = "allocations-deadline",
            .description =
                "allocations for each operation with a deadline, once warm; 1024 pending",
            .unit = unit::allocations,
            .act = {{index_name, waiting_allocations<act_by_index>()},
                    {pointer_name, waiting_allocations<act_by_pointer>()}},
            .peers = {{timer_name, waiting_allocations<asio_timer>()}},
            .limit_targets = {{index_name, 0}, {pointer_name, 0}}};
}

benchmark_case batched_case()
{
    return {.name = "allocations-batched",
            .description =
                "allocations for each operation, once warm; 1024 started outside the loop",
            .unit = unit::allocations,
            .act = {{index_name, batched_allocations<act_by_index>()},
                    {pointer_name, batched_allocations<act_by_pointer>()}},
            .peers = {{"asio::post", batched_allocations<asio_post>()},
                      {"map + std::function", batched_allocations<callback_map>()}},
            .limit_targets = {{index_name, 0}, {pointer_name, 0}}};
}

} // namespace

suite make_suite()
{
    return {.name = "memory",
            .cases = {bytes_case("bytes-10k", 10'000), bytes_case("bytes-1m", 1'000'000),
                      small_loop_case(), waiting_case(), batched_case()}};
}

} // namespace bench
