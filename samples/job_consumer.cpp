// The consumer of queue-and-callback. It submits numbered jobs, and prints each result as it comes.
// Started again with the same key and port, it gets the results of the jobs that it left behind.
// With --nats it needs no port: results come to SUBJECT.results.NAME.

#include "support/nats.hpp"
#include "support/serving.hpp"

#include <act/core/alarm.hpp>
#include <act/rpc/client.hpp>
#include <act/rpc/jobs.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

struct settings {
    sample::listen_flags listen;
    sample::nats_flags broker{.subject = "jobs"};
    std::string name;
    std::string provider;
    std::string key_file;
    std::uint32_t jobs = 5;
    std::uint32_t work_ms = 100;
    std::uint32_t expiry_ms = 60'000;
    bool resume = false;
};

/// The key is the file's first line, without the byte order mark or carriage return of an editor.
act::registry_options with_key_from(const std::string& path)
{
    if (path.empty()) {
        return {};
    }
    std::string line;
    if (!std::getline(std::ifstream{path}, line)) {
        throw std::runtime_error{"cannot read a key from " + path};
    }
    if ((line.starts_with("\xff\xfe") || line.starts_with("\xfe\xff")) && line.find('\0') < 4) {
        throw std::runtime_error{path + " is UTF-16: save it as UTF-8"};
    }
    std::string key = line.substr(line.starts_with("\xef\xbb\xbf") ? 3 : 0);
    key.erase(key.find_last_not_of('\r') + 1);
    std::string trimmed = key.substr(0, key.find_last_not_of(" \t") + 1);
    trimmed.erase(0, trimmed.find_first_not_of(" \t"));

    // The first seals. The others open references that were sealed with the line byte for byte, or
    // before white space crept in.
    constexpr std::size_t shortest_key = 32;
    std::vector keys{key, line, trimmed};
    std::erase_if(keys, [](const std::string& each) { return each.size() < shortest_key; });
    if (keys.empty()) {
        throw std::runtime_error{"the first line of " + path + " needs 32 or more characters"};
    }
    keys.erase(std::ranges::unique(keys).begin(), keys.end());
    return {.keys = keys};
}

void say(const std::string& line)
{
    fmt::print("{}\n", line);
    static_cast<void>(std::fflush(stdout));
}

/// Has `server` take results, and gives the address for references to name.
act::endpoint open_for_results(act::rpc::server& server, sample::nats_access& nats,
                               const settings& chosen)
{
    if (!nats) {
        return server.listen(chosen.listen.where());
    }
    if (chosen.name.find('.') != std::string::npos || (chosen.resume && chosen.name.empty())) {
        throw std::invalid_argument{"--name takes no dots, and --resume needs it with --nats"};
    }
    std::random_device random;
    const std::string suffix =
        ".results." +
        (chosen.name.empty() ? fmt::format("{:08x}{:08x}", random(), random()) : chosen.name);
    nats.serve(server, suffix);
    return nats.address(suffix);
}

void run(const settings& chosen)
{
    if (chosen.provider.empty() == chosen.broker.url.empty()) {
        throw std::invalid_argument{"give either --provider or --nats"};
    }
    const std::chrono::milliseconds expiry{chosen.expiry_ms};
    asio::io_context io{1};
    act::proactor loop{io};
    sample::inspection inspected{loop};
    act::rpc::job_consumer consumer{loop, with_key_from(chosen.key_file)};

    // Results come back over the client's connection, or to this server if that is gone.
    sample::nats_access nats{io, loop, chosen.broker};
    act::rpc::client provider{loop, nats ? nats.address() : chosen.provider, nats.dialling()};
    act::rpc::server server{loop};
    consumer.receive_on(provider);
    consumer.receive_on(server);
    consumer.references().set_address(open_for_results(server, nats, chosen).to_string());
    say("listening on " + consumer.references().address());

    // A consumer that resumes has no references of its own to time out.
    act::alarm give_up{loop, [&] { loop.shutdown(); }};
    if (chosen.resume) {
        give_up.after(expiry);
    }

    std::uint32_t ended = 0;
    std::uint32_t results = 0;
    const act::registration squares =
        consumer.add<std::uint64_t>("squares", [&](act::reference_event<std::uint64_t> done) {
            results += done.error ? 0U : 1U;
            say(done.error ? fmt::format("job {} failed: {}", done.cookie, done.error.message())
                           : fmt::format("job {} = {}{}", done.cookie, done.value,
                                         done.maybe_replayed ? " (from before a restart)" : ""));
            if (++ended == chosen.jobs) {
                inspected.stop_listening();
                // Both send their last acknowledgements before they close.
                provider.close();
                server.async_drain(loop.by_index([&](act::event<void>) { give_up.cancel(); },
                                                 {.timeout = std::chrono::seconds{1}}));
            }
        });

    for (std::uint32_t job = 1; !chosen.resume && job <= chosen.jobs; ++job) {
        const act::reference reply_to =
            consumer.references().issue("squares", std::to_string(job), {.timeout = expiry});
        consumer.async_submit(provider, "square", reply_to, std::tuple{job, chosen.work_ms},
                              loop.by_index([job](act::event<void> queued) {
                                  if (!queued.error) {
                                      say(fmt::format("job {} queued", job));
                                  }
                              }));
    }
    io.run();
    if (results < chosen.jobs) {
        throw std::runtime_error{
            fmt::format("{} of {} jobs gave no result", chosen.jobs - results, chosen.jobs)};
    }
}

} // namespace

int main(int argc, char** argv)
{
    sample::command_line flags{"job_consumer", "Has a job_provider square the numbers from 1 up."};
    settings chosen;
    chosen.broker.add_to(flags).option("name", "Its name on NATS, or else a random one",
                                       chosen.name);
    return chosen.listen.add_to(flags)
        .option("provider", "The provider's HOST:PORT", chosen.provider)
        .option("jobs", "How many jobs", chosen.jobs, 1, 1'000'000)
        .option("work-ms", "How long each takes", chosen.work_ms)
        .option("expiry-ms", "How long to wait for the results", chosen.expiry_ms, 1)
        .option("key-file", "A line of 32 or more random characters", chosen.key_file)
        .flag("resume", "Submit nothing, and wait for an earlier run's results", chosen.resume)
        .run(argc, argv, [&] { run(chosen); });
}
