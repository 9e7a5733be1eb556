// The provider of queue-and-callback. It answers "queued" at once, and sends each result later.

#include "support/nats.hpp"
#include "support/serving.hpp"

#include <act/rpc/jobs.hpp>
#include <act/services/timer_service.hpp>

#include <chrono>
#include <cstdint>
#include <string>

namespace {

void report(const act::reference& job, act::error reason)
{
    fmt::print(stderr, "job {:?} was not delivered: {}\n", job.cookie(), reason.message());
}

void run(const act::endpoint& where, const std::string& allowed, const sample::nats_flags& broker,
         act::rpc::job_options chosen)
{
    asio::io_context io{1};
    act::proactor loop{io};
    act::timer_service timers{loop};
    act::rpc::server server{loop};
    sample::nats_access nats{io, loop, broker};
    chosen.dialling = nats.dialling();
    act::rpc::job_provider provider{loop, server, report, chosen};
    if (!allowed.empty()) {
        provider.allow(allowed);
    }
    if (nats) {
        provider.allow(nats.address(".results.*"));
    }

    provider.bind("square", [&](act::ticket<std::uint64_t> job, std::uint32_t n, std::uint32_t ms) {
        const act::options as_child{.parent = job.token()};
        auto finish = [job = std::move(job), n](act::event<void> slept) mutable {
            slept.error ? std::move(job).fail(slept.error)
                        : std::move(job).complete(std::uint64_t{n} * n);
        };
        timers.async_wait(std::chrono::milliseconds{ms},
                          loop.by_index(std::move(finish), as_child));
    });

    nats.serve(server);
    sample::serve(io, loop, server.listen(where), [&](act::ticket<void> drained) {
        provider.drain(std::chrono::seconds{2}, std::move(drained));
    });
}

} // namespace

int main(int argc, char** argv)
{
    sample::command_line flags{"job_provider",
                               "Queues square(reference, n, ms), which takes ms milliseconds."};
    sample::listen_flags listen;
    std::string allowed;
    act::rpc::job_options chosen;
    sample::nats_flags broker{.subject = "jobs"};
    broker.add_to(flags);
    return listen.add_to(flags)
        .option("allow", "A consumer's HOST:PORT, to dial once its connection is gone", allowed)
        .option("max-jobs", "Size of the queue", chosen.max_jobs, 1)
        .run(argc, argv, [&] { run(listen.where(), allowed, broker, chosen); });
}
