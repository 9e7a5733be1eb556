// Echo calls through one nats-server on loopback.

#include "harness/suite.hpp"

#include "harness/labels.hpp"
#include "nats/contenders.hpp"
#include "support/nats_server.hpp"

#include <utility>
#include <vector>

namespace bench {
namespace {

constexpr auto act_name = "act";
constexpr auto requester_only = "act to bare nats.c";
constexpr auto flusher = "bare nats.c";
constexpr auto at_once = "bare nats.c SendAsap";
constexpr auto threads = "thread per request";

benchmark_case echo_case(const on_nats::load& chosen, std::vector<ratio_target> targets = {})
{
    const auto rate = [chosen](auto* echo) {
        return per_second([echo, chosen](trial& run) {
            const act::test::nats_server server;
            echo(run, server.url(), chosen);
        });
    };
    return {.name = fmt::format("{}-window-{}", size_label(chosen.size), chosen.in_flight),
            .description = fmt::format("{} echo calls through a broker, {} in flight",
                                       size_label(chosen.size), chosen.in_flight),
            .unit = unit::per_second,
            .act = {{act_name, rate(on_nats::act_calls)},
                    {requester_only, rate(on_nats::act_requester_only)}},
            .peers = {{flusher, rate(on_nats::bare_with_flusher)},
                      {at_once, rate(on_nats::bare_sending_at_once)},
                      {threads, rate(on_nats::thread_per_request)}},
            .ratio_targets = std::move(targets)};
}

} // namespace

suite make_suite()
{
    return {.name = "nats",
            .cases = {
                echo_case({.in_flight = 1, .size = 48},
                          {{act_name, flusher, 4}, {act_name, at_once, 1.5}}),
                echo_case({.in_flight = 64, .size = 48}),
                echo_case({.in_flight = 1024, .size = 48}, {{act_name, flusher, 1.3},
                                                            {requester_only, flusher, 0.9},
                                                            {act_name, threads, 10}}),
                echo_case({.in_flight = 16, .size = 256 << 10}),
            }};
}

} // namespace bench
