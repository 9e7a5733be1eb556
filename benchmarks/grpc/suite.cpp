// act::grpc beside gRPC's own library, one core a side, with a deadline on each unary call.

#include "harness/suite.hpp"

#include "calls/messages.hpp"
#include "grpc/contenders.hpp"
#include "harness/check.hpp"
#include "harness/descriptors.hpp"
#include "harness/labels.hpp"
#include "support/child_process.hpp"
#include "support/system.hpp"

#include <fmt/format.h>

#include <malloc.h>

#include <fstream>

namespace bench::calls {

double bytes_for_each(std::size_t count, const std::function<void(std::size_t)>& add)
{
    const auto in_use = [] {
        const auto heap = mallinfo2();
        return static_cast<double>(heap.uordblks + heap.hblkhd);
    };
    const double before = in_use();
    add(count);
    return (in_use() - before) / static_cast<double>(count);
}

namespace {

constexpr std::size_t mebibyte = 1 << 20;

benchmark_case race(std::string name, std::string what, unit of, measurement ours,
                    measurement theirs, double target)
{
    return {.name = std::move(name),
            .description = std::move(what),
            .unit = of,
            .act = {{"act", std::move(ours)}},
            .peers = {{"gRPC", std::move(theirs)}},
            .ratio_targets = {{"act", "gRPC", target}}};
}

benchmark_case unary(std::string name, const std::string& what, const scenario& setup,
                     double target)
{
    const auto rate = [&setup](void (*echo)(const scenario&, window&)) {
        return per_second([setup, echo](trial& run) {
            window calls{run, setup};
            echo(setup, calls);
            calls.check_drained();
        });
    };
    return race(std::move(name), fmt::format("{}, {} in flight", what, setup.in_flight),
                unit::per_second, rate(act_over_grpc), rate(grpc_queue), target);
}

benchmark_case stream(std::size_t size, double target)
{
    const auto rate = [size](void (*items)(const scenario&, trial&)) {
        return per_second([=](trial& run) { items({.size = size}, run); });
    };
    return race("stream-" + size_label(size), "items of one stream from the server",
                unit::per_second, rate(act_grpc_stream), rate(grpc_stream), target);
}

/// h2load checks each response's status, and the bytes are checked here by their sum.
double rate_under_h2load(const std::string& address, std::size_t in_flight, std::size_t requests)
{
    const act::test::temporary_folder folder;
    const std::string body_file = folder.path() / "body";
    // gRPC's prefix, and then the head of the message's one field.
    const std::string body = fmt::format("{0}{0}{0}{0}\x32\x0a\x30{1:e<48}", '\0', "");
    std::ofstream{body_file, std::ios::binary} << body;
    const std::string report =
        act::test::run_process({"h2load", "-c1", fmt::format("-m{}", in_flight),
                                fmt::format("-n{}", requests), "-d", body_file, "-H",
                                "content-type: application/grpc", "-H", "te: trailers",
                                fmt::format("http://{}/protos.Echo/Call", address)})
            .out;
    check(report.find(fmt::format("({}) data", requests * body.size())) != std::string::npos,
          "h2load is missing, or did not get every reply");
    return std::stod(report.substr(report.find(", ", report.find("finished in")) + 2));
}

benchmark_case under_h2load()
{
    constexpr std::size_t in_flight = 256;
    const auto rate = [](void (*serve)(const scenario&, const outside_client&)) -> measurement {
        return [serve](seconds length) {
            double measured = 0;
            serve({.in_flight = in_flight}, [&](const std::string& address) {
                const double roughly = rate_under_h2load(address, in_flight, 5000);
                measured = rate_under_h2load(
                    address, in_flight,
                    in_flight + static_cast<std::size_t>(2 * roughly * length.count()));
            });
            return measured;
        };
    };
    return race("h2load", "48-byte echo for h2load -c1 -m256", unit::per_second,
                rate(act_grpc_server), rate(grpc_server), 6);
}

benchmark_case memory(std::string name, std::string what, std::size_t count,
                      double (*ours)(std::size_t), double (*theirs)(std::size_t))
{
    benchmark_case made = race(
        std::move(name), std::move(what), unit::bytes, [=](seconds) { return ours(count); },
        [=](seconds) { return theirs(count); }, 1);
    made.very_slow = true;
    return made;
}

} // namespace
} // namespace bench::calls

bench::suite bench::make_suite()
{
    using namespace calls;
    const std::size_t many = allow_connections(1000);
    const scenario large{.in_flight = 4, .content = content::bytes, .size = mebibyte};
    scenario large_with_tls = large;
    large_with_tls.wire = wire::tls;
    return {
        .name = "grpc",
        .cases = {unary("window-1", "48-byte echo", {.in_flight = 1}, 2),
                  unary("window-64", "48-byte echo", {.in_flight = 64}, 8),
                  unary("window-1024", "48-byte echo", {.in_flight = 1024}, 15), under_h2load(),
                  unary("connections-100", "one call on each connection",
                        {.in_flight = 100, .connections = 100}, 2),
                  unary("connections-" + count_label(many), "one call on each connection",
                        {.in_flight = many, .connections = many}, 2),
                  unary("payload-16KiB", "echo of 16KiB",
                        {.in_flight = 64, .content = content::bytes, .size = 16 << 10}, 1.2),
                  unary("payload-1MiB", "echo of 1MiB", large, 1.2),
                  unary("tls-1", "48 bytes over TLS", {.in_flight = 1, .wire = wire::tls}, 2),
                  unary("tls-1024", "48 bytes over TLS", {.in_flight = 1024, .wire = wire::tls}, 2),
                  unary("tls-1MiB", "1MiB over TLS", large_with_tls, 1.2),
                  stream(sizeof(payload), 2), stream(64 << 10, 1.2),
                  memory("bytes-per-connection", "the heap of both ends for an idle connection",
                         200, act_grpc_bytes_per_connection, grpc_bytes_per_connection),
                  memory("bytes-per-call", "the heap of both ends for a pending call", 5000,
                         act_grpc_bytes_per_call, grpc_bytes_per_call)}};
}
