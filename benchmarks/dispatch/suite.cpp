// What it costs to start an operation, complete it and run its handler, with no I/O.

#include "harness/suite.hpp"

#include "dispatch/orders.hpp"
#include "dispatch/workloads.hpp"
#include "harness/labels.hpp"
#include "harness/trial.hpp"

#include <fmt/format.h>

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <utility>

namespace bench {
namespace {

using namespace dispatch;

constexpr auto index_name = "act by index";
constexpr auto in_turn_name = "act in a turn";
constexpr auto pointer_name = "act by pointer";
constexpr auto post_name = "asio::post";
constexpr auto timer_name = "steady_timer";

using lane_workload = void (*)(trial&, std::size_t lanes);

measurement with_lanes(lane_workload work, std::size_t lanes)
{
    return nanoseconds_each([=](trial& run) { work(run, lanes); });
}

benchmark_case immediate_case(std::string name, std::string description,
                              const std::function<measurement(const immediate_workloads&)>& timed)
{
    return {.name = std::move(name),
            .description = std::move(description),
            .unit = unit::nanoseconds,
            .act = {{index_name, timed(by_index)},
                    {pointer_name, timed(by_pointer)},
                    {"act by reference", timed(by_reference)},
                    {"act by queue", timed(by_queue)}},
            .peers = {{post_name, timed(by_post)},
                      {"post to a queue", timed(by_post_to_queue)},
                      {"post to a name", timed(by_post_to_name)},
                      {"map + std::function", timed(by_map)},
                      {"std::thread", timed(by_thread)},
                      {"std::async", timed(by_async)}},
            .ratio_targets = {{index_name, post_name, 2}, {pointer_name, post_name, 1.5}}};
}

benchmark_case chained_case(std::size_t lanes)
{
    auto chain = immediate_case(
        "chained-" + count_label(lanes),
        fmt::format("{} in flight; each handler starts and completes the next", lanes),
        [lanes](const immediate_workloads& of) { return with_lanes(of.chained, lanes); });
    if (lanes != in_flight) {
        chain.ratio_targets.clear();
    }
    return chain;
}

benchmark_case token_case(const std::string& name, const char* ending, std::size_t lanes,
                          lane_workload ours, lane_workload theirs)
{
    return {.name = name + '-' + count_label(lanes),
            .description = fmt::format("{} in flight, each ending {}", lanes, ending),
            .unit = unit::nanoseconds,
            .act = {{"act", with_lanes(ours, lanes)}},
            .peers = {{post_name, with_lanes(theirs, lanes)}}};
}

benchmark_case deadline_case(std::string name, std::size_t pending,
                             completion_order (*order)(std::size_t),
                             std::optional<double> target = {})
{
    const auto timed = [=](waiting_workload work) {
        return nanoseconds_each([=](trial& run) { work(run, order(pending)); });
    };
    benchmark_case waits{.name = std::move(name),
                         .description =
                             fmt::format("{} pending with a deadline each, completed in {}",
                                         pending, order == in_order ? "order" : "random order"),
                         .unit = unit::nanoseconds,
                         .act = {{index_name, timed(waiting_by_index)},
                                 {in_turn_name, timed(waiting_in_turn)},
                                 {pointer_name, timed(waiting_by_pointer)}},
                         .peers = {{timer_name, timed(waiting_by_timer)}},
                         .slow = pending > 100'000};
    if (target) {
        waits.ratio_targets = {{index_name, timer_name, *target},
                               {in_turn_name, timer_name, *target}};
    }
    return waits;
}

} // namespace

suite make_suite()
{
    constexpr std::size_t million = 1'000'000 / in_flight * in_flight;
    return {
        .name = "dispatch",
        .cases = {
            chained_case(1),
            chained_case(in_flight),
            immediate_case(
                "batched", "1024 started and completed outside the loop, then dispatched",
                [](const immediate_workloads& of) { return nanoseconds_each(of.batched); }),
            token_case("coroutines", "in a coroutine", 1, act_coroutines, asio_coroutines),
            token_case("coroutines", "in a coroutine", in_flight, act_coroutines, asio_coroutines),
            token_case("futures", "in a future", in_flight, act_futures, asio_futures),
            token_case("strand", "on a strand", 1, act_on_strand, asio_on_strand),
            token_case("strand", "on a strand", in_flight, act_on_strand, asio_on_strand),
            deadline_case("deadline-1", 1, in_order),
            deadline_case("deadline-32", 32, in_order),
            deadline_case("deadline-1k", in_flight, in_order, 5),
            deadline_case("deadline-1m", million, in_order, 5),
            deadline_case("shuffled-32k", 32 * in_flight, at_random),
            deadline_case("shuffled-1m", million, at_random, 2.5),
        }};
}

} // namespace bench
