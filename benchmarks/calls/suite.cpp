// Remote calls, one core a side, with a deadline on each. Every sweep starts from a 48-byte echo on
// one loopback TCP connection, and varies one thing.

#include "harness/suite.hpp"

#include "calls/contenders.hpp"
#include "calls/offered_load.hpp"
#include "harness/descriptors.hpp"
#include "harness/labels.hpp"
#include "harness/trial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace bench::calls {
namespace {

constexpr std::size_t kib = 1024;
constexpr std::size_t wide = 1024; ///< A window at which batching has paid in full.

struct entrant {
    std::string name;
    std::function<void(const scenario&, window&)> run;
};

using entrants = std::vector<entrant>;
using sweep = std::vector<benchmark_case>;

constexpr auto act_name = "act";
constexpr auto coroutines_name = "act coroutines";
constexpr auto usual_name = "usual Asio";
constexpr auto batched_name = "batched Asio";
constexpr auto zeromq_name = "ZeroMQ";

const entrant by_index{act_name, act_by_index};
const entrant coroutines{coroutines_name, act_coroutines};
const entrant usual{usual_name, usual_asio};
const entrant batched{batched_name, batched_asio};

benchmark_case rate_case(std::string name, const std::string& what, const scenario& setup,
                         const entrants& ours, const entrants& peers,
                         std::vector<ratio_target> targets = {})
{
    const auto timed = [&](const entrants& side) {
        std::vector<contender> contenders;
        for (const auto& each : side) {
            contenders.push_back({each.name, per_second([setup, echo = each.run](trial& run) {
                                      window calls{run, setup};
                                      echo(setup, calls);
                                      calls.check_drained();
                                  })});
        }
        return contenders;
    };
    return {.name = std::move(name),
            .description = fmt::format("{}, {} in flight", what, setup.in_flight),
            .unit = unit::per_second,
            .act = timed(ours),
            .peers = timed(peers),
            .ratio_targets = std::move(targets),
            .slow = setup.in_flight > 100'000 || setup.connections > 1000};
}

entrants whole_field()
{
    return {usual,
            batched,
#ifdef BENCH_HAS_ZEROMQ
            {zeromq_name, zeromq},
#endif
#ifdef BENCH_HAS_GRPC
            {"gRPC", grpc_queue},
#endif
#ifdef BENCH_HAS_CAPNP
            {"Cap'n Proto", capnp_rpc},
#endif
            {"std::thread", std_thread},
            {"std::async", std_async}};
}

void add_windows(sweep& cases)
{
    const auto add = [&](std::size_t size, const entrants& ours, const entrants& peers,
                         std::vector<ratio_target> targets) {
        cases.push_back(rate_case("window-" + count_label(size), "48-byte echo",
                                  {.in_flight = size}, ours, peers, std::move(targets)));
    };
    const ratio_target never_behind{act_name, usual_name, 0.95};
    const ratio_target near_callbacks{coroutines_name, act_name, 0.75};

    add(1, {by_index, coroutines}, whole_field(), {never_behind, near_callbacks});
    for (const std::size_t size : {2U, 3U, 4U, 8U, 16U, 32U}) {
        add(size, {by_index}, {usual, batched}, {never_behind});
    }
    add(64, {by_index, coroutines}, whole_field(),
        {{act_name, usual_name, 6}, {act_name, batched_name, 1}, near_callbacks});
    add(256, {by_index}, {usual, batched}, {never_behind});
    add(wide, {by_index, coroutines}, whole_field(),
        {{act_name, usual_name, 50},
         {act_name, batched_name, 1.5},
         {act_name, zeromq_name, 2},
         near_callbacks});
    add(30'000, {by_index}, {batched}, {});
    add(1'000'000, {by_index}, {batched}, {});
}

void add_polling(sweep& cases)
{
    for (const std::size_t size : {1U, 2U, 4U, 8U}) {
        cases.push_back(rate_case("polling-" + count_label(size),
                                  "act with a spin of 10 ms, and peers that never sleep",
                                  {.in_flight = size, .polling = true}, {by_index},
                                  {usual, batched}, {{act_name, usual_name, 1}}));
    }
}

void add_ways_of_completing(sweep& cases)
{
    for (const std::size_t size : {std::size_t{1}, wide}) {
        cases.push_back(rate_case("completing-" + count_label(size), "the other kinds of tag",
                                  {.in_flight = size},
                                  {{"act by pointer", act_by_pointer},
                                   {"act by reference", act_by_reference},
                                   {"act by queue", act_by_queue}},
                                  {batched}));
    }
    cases.push_back(rate_case("futures-" + count_label(wide), "a std::future for each call",
                              {.in_flight = wide}, {{act_name, act_futures}},
                              {{batched_name, batched_futures}}));
}

void add_methods(sweep& cases)
{
    const auto add = [&](std::string name, const char* what, const scenario& setup) {
        cases.push_back(rate_case(std::move(name), what, setup, {by_index}, {batched}));
    };
    add("method-ticket", "a method that answers by ticket",
        {.in_flight = wide, .method = method::ticket});
    add("method-coroutine", "a method that is a coroutine",
        {.in_flight = wide, .method = method::coroutine});
    for (const std::size_t size : {wide, std::size_t{100'000}}) {
        add("shuffled-" + count_label(size), "replies in random order",
            {.in_flight = size, .method = method::shuffled});
    }
}

void add_extras(sweep& cases)
{
    for (const std::size_t size : {std::size_t{1}, wide}) {
        cases.push_back(rate_case("metadata-" + count_label(size), "two keys with each call",
                                  {.in_flight = size, .extra = extra::metadata}, {by_index},
                                  {batched}));
        cases.push_back(
            rate_case("intercepted-" + count_label(size), "a plain interceptor at each end",
                      {.in_flight = size, .extra = extra::interceptors}, {by_index}, {batched}));
    }
}

/// As many calls as make 4 MiB, within reason.
scenario with_bytes(std::size_t size, wire over = wire::tcp)
{
    const auto fitting = 4 * kib * kib / std::max<std::size_t>(size, 1);
    return {.in_flight = std::clamp<std::size_t>(fitting, 2, wide),
            .content = content::bytes,
            .size = size,
            .wire = over};
}

void add_payloads(sweep& cases)
{
    for (const std::size_t size : {0 * kib, kib, 16 * kib, 256 * kib, 8 * kib * kib}) {
        entrants peers{batched};
        if (size > kib) {
            peers.push_back(usual);
        }
#ifdef BENCH_HAS_ZEROMQ
        peers.push_back({zeromq_name, zeromq});
#endif
        cases.push_back(rate_case("payload-" + size_label(size), "echo of " + size_label(size),
                                  with_bytes(size), {by_index}, peers));
    }
}

void add_structs(sweep& cases)
{
    const auto add = [&](std::string name, const char* what, const scenario& setup) {
        cases.push_back(rate_case(std::move(name), what, setup, {by_index}, {batched}));
    };
    add("struct-flat", "a struct of five small fields",
        {.in_flight = wide, .content = content::nested});
    add("struct-nested", "a struct with a vector of 100 structs",
        {.in_flight = 64, .content = content::nested, .size = 100});
    add("struct-numbers", "a struct with 10,000 integers in a map of vectors",
        {.in_flight = 16, .content = content::numbers, .size = 10'000});
}

void add_connections(sweep& cases)
{
    for (const std::size_t wanted : {10U, 100U, 1000U, 10'000U}) {
        const auto count = allow_connections(wanted);
        cases.push_back(
            rate_case("connections-" + count_label(count), "one call on each connection",
                      {.in_flight = count, .connections = count}, {by_index}, {usual, batched}));
    }
    cases.push_back(rate_case("connections-100-by-16", "16 calls on each connection",
                              {.in_flight = 1600, .connections = 100}, {by_index}, {batched}));
}

void add_gateways(sweep& cases)
{
    const auto add = [&](std::size_t gateways, std::size_t size) {
        cases.push_back(rate_case(fmt::format("gateways-{}-by-{}", gateways, size),
                                  "through a chain of gateways on the server's core",
                                  {.in_flight = size, .gateways = gateways}, {by_index},
                                  {batched}));
    };
    add(1, 1);
    for (const std::size_t gateways : {1U, 2U, 4U, 8U}) {
        add(gateways, wide);
    }
}

void add_transports(sweep& cases)
{
    const auto add = [&](const std::string& name, const std::string& what, wire over,
                         const entrant& peer) {
        for (const std::size_t size : {std::size_t{1}, wide}) {
            cases.push_back(rate_case(name + count_label(size), "48 bytes over " + what,
                                      {.in_flight = size, .wire = over}, {by_index}, {peer}));
        }
        cases.push_back(rate_case(name + "256KiB", "256KiB over " + what,
                                  with_bytes(256 * kib, over), {by_index}, {peer}));
    };
    add("tls-", "TLS", wire::tls, {batched_name, batched_tls});
    add("unix-", "a Unix socket", wire::local, batched);
    for (const std::size_t size : {std::size_t{1}, wide}) {
        cases.push_back(rate_case("strand-" + count_label(size), "each side on a strand",
                                  {.in_flight = size, .strand = true}, {by_index}, {batched}));
    }
}

void add_streams(sweep& cases)
{
    for (const std::size_t size : {std::size_t{48}, 64 * kib}) {
        const auto items = [size](void (*stream)(const scenario&, trial&)) {
            return per_second([=](trial& run) { stream({.size = size}, run); });
        };
        cases.push_back({.name = "stream-" + size_label(size),
                         .description = "items of one streamed reply",
                         .unit = unit::per_second,
                         .act = {{act_name, items(act_stream)}},
                         .peers = {{batched_name, items(batched_stream)}}});
        cases.push_back({.name = "typed-stream-" + size_label(size),
                         .description = "items that one coroutine writes and another reads",
                         .unit = unit::per_second,
                         .act = {{"act from the server", items(act_typed_stream)},
                                 {"act from the caller", items(act_upload)}},
                         .peers = {{batched_name, items(batched_stream)}}});
    }
}

void add_loads(sweep& cases)
{
    for (const std::size_t rate : {1000U, 10'000U, 50'000U, 500'000U}) {
        const auto offered = [rate](void (*echo)(const scenario&, demand&)) -> measurement {
            return [=](seconds length) {
                // A full round has over a thousand calls, even at the lowest rate.
                offered_load calls{static_cast<double>(rate), length * (rate == 1000 ? 8 : 2)};
                echo({}, calls);
                return calls.measured();
            };
        };
        benchmark_case load{
            .name = "load-" + count_label(rate),
            .description = fmt::format("latency, or CPU for a call, at {} calls a second", rate),
            .unit = unit::nanoseconds,
            .act = {{act_name, offered(act_by_index)}},
            .peers = {{batched_name, offered(batched_asio)}},
            .aspects = offered_load::aspects()};
        // Usual Asio cannot carry the highest load, so its latency would only tell the run's
        // length.
        if (rate < 100'000) {
            load.peers.push_back({usual_name, offered(usual_asio)});
        }
        if (rate == 1000) {
            load.ratio_targets = {{act_name, usual_name, 1 / 1.2, "cpu"}};
            load.slow = true;
        }
        cases.push_back(std::move(load));
    }
}

} // namespace
} // namespace bench::calls

bench::suite bench::make_suite()
{
    using namespace calls;
    suite all{.name = "calls", .cases = {}};
    for (const auto add :
         {add_windows, add_polling, add_ways_of_completing, add_methods, add_extras, add_payloads,
          add_structs, add_connections, add_gateways, add_transports, add_streams, add_loads}) {
        add(all.cases);
    }
    return all;
}
