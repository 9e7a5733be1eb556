// Publish and subscribe between two threads of one process, with no loss.

#include "harness/suite.hpp"

#include "topics/stream.hpp"

#include <fmt/format.h>

#include <string>
#include <utility>
#include <vector>

namespace bench {
namespace {

constexpr auto values = "act values";
constexpr auto buffers = "act buffers";
constexpr auto zero_mq = "ZeroMQ";
constexpr std::size_t kib = 1024;

benchmark_case stream_case(std::string name, topics::stream shape,
                           std::vector<ratio_target> targets = {})
{
    const auto rate = [shape](void (*publish)(trial&, const topics::stream&)) {
        return per_second([publish, shape](trial& run) { publish(run, shape); });
    };
    std::vector<contender> ours{{buffers, rate(topics::act_buffers)}};
    if (shape.size == 64) {
        ours.push_back({values, rate(topics::act_values)});
    }
    return {.name = std::move(name),
            .description = fmt::format("{}-byte messages, {} bytes of each written and checked, "
                                       "subscribers: {}",
                                       shape.size, 2 * shape.edge, shape.subscribers),
            .unit = unit::per_second,
            .act = std::move(ours),
            .peers =
                {
#ifdef BENCH_HAS_ZEROMQ
                    {zero_mq, rate(topics::zeromq)},
#endif
                },
            .ratio_targets = std::move(targets)};
}

} // namespace

suite make_suite()
{
    using topics::chunk;
    return {.name = "topics",
            .cases = {
                stream_case("64B", {64, chunk, 1}, {{values, zero_mq, 2}}),
                stream_case("64B-to-4", {64, chunk, 4}),
                stream_case("64B-to-32", {64, chunk, 32}),
                stream_case("4KiB-whole", {4 * kib, 2 * kib, 1}),
                // Neither side copies. The first case times the hand-over, the second the memory.
                stream_case("100KiB-ends", {100 * kib, chunk, 1}, {{buffers, zero_mq, 2}}),
                stream_case("100KiB-whole", {100 * kib, 50 * kib, 1}, {{buffers, zero_mq, 2}}),
                stream_case("100KiB-ends-to-4", {100 * kib, chunk, 4}),
                stream_case("1MiB-ends", {kib * kib, chunk, 1}),
            }};
}

} // namespace bench
