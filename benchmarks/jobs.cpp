// Queue-and-callback beside a plain deferred call, with both ends on one thread over loopback TCP.
// A job costs two calls, a sealed reference and its check. Figures are results a second.

#include "harness/numbered_window.hpp"

#include <act/rpc.hpp>
#include <act/rpc/jobs.hpp>

#include <cstdint>
#include <functional>
#include <string>
#include <tuple>

namespace bench {
namespace {

void double_it(act::ticket<std::uint64_t> work, std::uint64_t number)
{
    std::move(work).complete(2 * number);
}

struct both_ends {
    /// Keeps `size` operations in flight. `start(number)` begins one, which ends in `finish`.
    void run()
    {
        for (std::size_t each = 0; each < size; ++each) {
            start(window.start());
        }
        io.run();
        window.check_drained();
    }

    void finish(std::uint64_t number, const act::event<std::uint64_t>& done)
    {
        check(done.error);
        check(done.value == 2 * number, "a result went to the wrong caller");
        if (window.finish()) {
            start(window.start());
        } else if (--size == 0) {
            io.stop();
        }
    }

    both_ends(trial& timed, std::size_t in_flight) : size{in_flight}, window{timed, in_flight} {}

    std::size_t size;
    numbered_window window;
    std::function<void(std::uint64_t)> start;
    asio::io_context io{1};
    act::proactor loop{io};
    act::rpc::server server{loop};
    act::rpc::client client{loop, server.listen("127.0.0.1:0")};
};

void as_jobs(both_ends& ends)
{
    // The last acknowledgements are still on their way when the loop stops.
    act::rpc::job_provider provider{ends.loop, ends.server,
                                    [](const act::reference&, std::error_code) {}};
    provider.bind("double", double_it);
    act::rpc::job_consumer consumer{ends.loop};
    consumer.receive_on(ends.client);
    const act::registration results =
        consumer.add<std::uint64_t>("results", [&](act::reference_event<std::uint64_t> done) {
            ends.finish(std::stoull(done.cookie), done);
        });
    ends.start = [&](std::uint64_t number) {
        consumer.async_submit(
            ends.client, "double", consumer.references().issue("results", std::to_string(number)),
            std::tuple{number},
            ends.loop.by_index([](act::event<void> queued) { check(queued.error); }));
    };
    ends.run();
}

void as_deferred_calls(both_ends& ends)
{
    ends.server.bind("double", double_it);
    ends.start = [&](std::uint64_t number) {
        ends.client.async_call<std::uint64_t>(
            "double", std::tuple{number},
            ends.loop.by_index(
                [&ends, number](act::event<std::uint64_t> done) { ends.finish(number, done); }));
    };
    ends.run();
}

benchmark_case jobs_case(std::size_t in_flight)
{
    const auto timed = [in_flight](void (*contender)(both_ends&)) {
        return per_second([=](trial& run) {
            both_ends ends{run, in_flight};
            contender(ends);
        });
    };
    return {.name = fmt::format("window-{}", in_flight),
            .description = fmt::format("jobs that end at once, {} in flight", in_flight),
            .unit = unit::per_second,
            .act = {{"queue-and-callback", timed(as_jobs)}},
            .peers = {{"deferred call", timed(as_deferred_calls)}}};
}

} // namespace

suite make_suite()
{
    return {.name = "jobs", .cases = {jobs_case(1), jobs_case(256)}};
}

} // namespace bench
