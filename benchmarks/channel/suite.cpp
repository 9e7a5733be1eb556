// Another program's protocol: commands to a real redis-server, which each trial starts on loopback.

#include "harness/suite.hpp"

#include "channel/contenders.hpp"
#include "support/servers.hpp"

#include <string>

namespace bench {
namespace {

benchmark_case redis_case(std::size_t in_flight)
{
    const auto rate = [in_flight](auto* client) {
        return per_second([=](trial& run) {
            const act::test::temporary_folder home;
            const act::test::loopback_server server = act::test::start_redis(home);
            client(run, server.port(), in_flight);
        });
    };
    return {.name = "redis-" + std::to_string(in_flight),
            .description = "INCR on one connection, " + std::to_string(in_flight) + " in flight",
            .unit = unit::per_second,
            .act = {{"act::channel", rate(channel::act_channel)}},
            .peers = {{"usual Asio", rate(channel::usual_asio)},
                      {"batched Asio", rate(channel::batched_asio)}}};
}

} // namespace

suite make_suite()
{
    return {.name = "channel", .cases = {redis_case(1), redis_case(64), redis_case(1024)}};
}

} // namespace bench
