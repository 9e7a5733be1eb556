// What it costs to start an operation, complete it and run its handler, with no I/O.

#include "harness/suite.hpp"

#include "dispatch/orders.hpp"
#include "dispatch/workloads.hpp"
#include "harness/trial.hpp"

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

benchmark_case immediate_case(std::string name, std::string description,
                              void (*immediate_workloads::*shape)(trial&))
{
    return {.name = std::move(name),
            .description = std::move(description),
            .unit = unit::nanoseconds,
            .act = {{index_name, nanoseconds_each(by_index.*shape)},
                    {pointer_name, nanoseconds_each(by_pointer.*shape)},
                    {"act by queue", nanoseconds_each(by_queue.*shape)}},
            .peers = {{post_name, nanoseconds_each(by_post.*shape)},
                      {"map + std::function", nanoseconds_each(by_map.*shape)},
                      {"std::thread", nanoseconds_each(by_thread.*shape)},
                      {"std::async", nanoseconds_each(by_async.*shape)}},
            .ratio_targets = {{index_name, post_name, 2}, {pointer_name, post_name, 1.5}}};
}

benchmark_case deadline_case(std::string name, std::string description, completion_order (*order)(),
                             double target)
{
    const auto timed = [order](waiting_workload work) {
        return nanoseconds_each([order, work](trial& run) { work(run, order()); });
    };
    return {
        .name = std::move(name),
        .description = std::move(description),
        .unit = unit::nanoseconds,
        .act = {{index_name, timed(waiting_by_index)},
                {in_turn_name, timed(waiting_in_turn)},
                {pointer_name, timed(waiting_by_pointer)}},
        .peers = {{timer_name, timed(waiting_by_timer)}},
        .ratio_targets = {{index_name, timer_name, target}, {in_turn_name, timer_name, target}}};
}

} // namespace

suite make_suite()
{
    return {
        .name = "dispatch",
        .cases = {
            immediate_case("chained", "1024 in flight; each handler starts and completes the next",
                           &immediate_workloads::chained),
            immediate_case("batched",
                           "1024 started and completed outside the loop, then dispatched",
                           &immediate_workloads::batched),
            deadline_case("deadline-1k", "1024 pending with a deadline each, completed in order",
                          thousand_in_order, 5),
            deadline_case("deadline-1m",
                          "a million pending with a deadline each, completed in random order",
                          million_at_random, 2.5),
        }};
}

} // namespace bench
