// A job goes to a thread pool, and its result comes back to the loop.

#include "harness/suite.hpp"

#include "pool/contenders.hpp"

#include <string>
#include <utility>

namespace bench {
namespace {

constexpr auto act_name = "act::thread_pool";
constexpr auto asio_name = "asio::thread_pool";
constexpr auto lone_asio_name = "asio::thread_pool(1)";
constexpr auto libuv_name = "uv_queue_work";

benchmark_case pool_case(const std::string& kind, pool::load shape,
                         std::vector<ratio_target> targets = {})
{
    const std::string in_flight = std::to_string(shape.in_flight);
    return {.name = kind + "-" + in_flight,
            .description =
                "jobs of " + std::to_string(shape.steps) + " steps, " + in_flight + " in flight",
            .unit = unit::per_second,
            .act = {{act_name, per_second([=](trial& run) { pool::act_pool(run, shape); })}},
            .peers = {{asio_name, per_second([=](trial& run) { pool::asio_pool(run, shape, 0); })},
#ifdef BENCH_HAS_LIBUV
                      {libuv_name, per_second([=](trial& run) { pool::libuv_pool(run, shape); })},
#endif
                      {lone_asio_name,
                       per_second([=](trial& run) { pool::asio_pool(run, shape, 1); })}},
            .ratio_targets = std::move(targets)};
}

} // namespace

suite make_suite()
{
    return {.name = "pool",
            .cases = {
                pool_case("tiny", {1, 1}),
                pool_case("tiny", {64, 1}),
                pool_case("tiny", {1024, 1},
                          {{act_name, asio_name, 2},
                           {act_name, lone_asio_name, 2},
                           {act_name, libuv_name, 2}}),
                pool_case("short", {1024, 500}),
                pool_case("long", {64, 20'000}),
            }};
}

} // namespace bench
