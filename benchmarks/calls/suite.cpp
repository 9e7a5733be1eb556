// Remote calls: a 48-byte echo on one loopback TCP connection, with a deadline on each call.

#include "harness/suite.hpp"

#include "calls/contenders.hpp"
#include "harness/trial.hpp"

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace bench {
namespace {

constexpr auto callbacks = "act callbacks";
constexpr auto usual = "usual Asio";
constexpr auto batched = "batched Asio";
constexpr auto zero_mq = "ZeroMQ";

benchmark_case window_case(std::size_t in_flight, std::vector<ratio_target> targets)
{
    const auto rate = [in_flight](void (*echo)(trial&, std::size_t)) {
        return per_second([echo, in_flight](trial& run) { echo(run, in_flight); });
    };
    return {.name = "window-" + std::to_string(in_flight),
            .description =
                "48-byte echo calls on one connection, " + std::to_string(in_flight) + " in flight",
            .unit = unit::per_second,
            .act = {{callbacks, rate(calls::act_callbacks)},
                    {"act coroutines", rate(calls::act_coroutines)}},
            .peers = {{usual, rate(calls::usual_asio)},
                      {batched, rate(calls::batched_asio)},
#ifdef BENCH_HAS_ZEROMQ
                      {zero_mq, rate(calls::zeromq)},
#endif
                      {"std::thread", rate(calls::std_thread)},
                      {"std::async", rate(calls::std_async)}},
            .ratio_targets = std::move(targets)};
}

} // namespace

suite make_suite()
{
    return {
        .name = "calls",
        .cases = {
            window_case(1, {{callbacks, usual, 0.95}}),
            window_case(4, {{callbacks, usual, 0.95}}),
            window_case(64, {{callbacks, usual, 6}, {callbacks, batched, 1}}),
            window_case(
                1024, {{callbacks, usual, 50}, {callbacks, batched, 1.5}, {callbacks, zero_mq, 2}}),
        }};
}

} // namespace bench
