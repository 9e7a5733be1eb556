// TCP echo servers on one core, all driven by the same client on another.

#include "harness/suite.hpp"

#include "echo/client.hpp"
#include "echo/servers.hpp"
#include "harness/descriptors.hpp"
#include "harness/labels.hpp"
#include "harness/sides.hpp"

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace bench {
namespace {

constexpr auto tags_name = "act tags";
constexpr auto plain_name = "plain Asio";

benchmark_case echo_case(std::size_t wanted, std::vector<ratio_target> targets)
{
    const auto connections = allow_connections(wanted);
    const auto rate = [connections](void (*serve)(echo::sockets)) {
        return per_second([=](trial& run) {
            auto pairs = connect_pairs(connections);
            run_sides([&] { serve(std::move(pairs.servers)); },
                      [&] { echo::keep_echoing(run, std::move(pairs.clients)); }, [] {});
        });
    };
    return {.name = "connections-" + count_label(connections),
            .description = "48-byte echoes; only act and Asio with timers have deadlines",
            .unit = unit::per_second,
            .act = {{tags_name, rate(echo::act_tags)}},
            .peers = {{plain_name, rate(echo::plain_asio)},
                      {"Asio with timers", rate(echo::asio_with_timers)},
#ifdef BENCH_HAS_LIBUV
                      {"libuv", rate(echo::libuv)},
#endif
#ifdef BENCH_HAS_ACE
                      {"ACE Proactor", rate(echo::ace_proactor)},
#endif
                      {"thread per connection", rate(echo::thread_per_connection)}},
            .ratio_targets = std::move(targets)};
}

} // namespace

suite make_suite()
{
    return {.name = "echo",
            .cases = {echo_case(10, {}), echo_case(1000, {{tags_name, plain_name, 0.97}})}};
}

} // namespace bench
