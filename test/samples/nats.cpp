#include "server_process.hpp"
#include "support/nats_server.hpp"

#ifdef SAMPLES_HAVE_NATS
#include "../nats/fixture.hpp"
#endif

#include <csignal>
#include <fstream>

namespace act::test {
namespace {

/// Each sample that takes `--nats`, with what else it then needs.
std::vector<std::vector<std::string>> commands_on(const std::string& url)
{
    return {
        sample_command("rpc_server", {"--nats", url}),
        sample_command("job_provider", {"--nats", url}),
        sample_command("job_consumer", {"--nats", url}),
        sample_command("topics", {"--nats", url}),
        sample_command("backorders", {"--nats", url, "--worker", "east", "--count", "1"}),
        sample_command("backorders", {"--nats", url, "--workers", "east", "--timeout", "3000"})};
}

#ifndef SAMPLES_HAVE_NATS

TEST_CASE("samples: --nats is refused when that target was not built")
{
    for (const auto& command : commands_on(fmt::format("nats://127.0.0.1:{}", free_port()))) {
        const process_result ended = run_process(command);
        CHECK(ended.exit_code == 1);
        CHECK_THAT(ended.err, contains("--nats needs act::nats"));
    }
}

#else

TEST_CASE("samples on nats: a broker that refuses is a one-line error, without the password")
{
    const nats_server node{"authorization {user: ann, password: right}"};
    for (const auto& command : commands_on("nats://ann:hunter2@" + node.address())) {
        const process_result ended = run_process(command);
        CHECK(ended.exit_code == 1);
        CHECK_THAT(ended.err, contains("Authorization Violation") && !contains("hunter2"));
        CHECK(std::ranges::count(ended.err, '\n') == 1);
    }
}

TEST_CASE_METHOD(calling_fixture, "samples on nats: rpc_server serves there too, and drains")
{
    const nats_server node;
    server_process server{"rpc_server", {"--nats", node.url(), "--subject", "demo"}};
    const nats::client client{loop, nats::broker{node.url()}, "demo"};
    const rpc::client direct{loop, server.address()};
    const recorder<rpc::value> slept;
    start_call(client, "sleep", args(300, "rested"), slept);
    CHECK(call(client, "add", args(1, 2)).value.as<int>() == 3);
    CHECK(call(direct, "add", args(3, 4)).value.as<int>() == 7);
    check_error(call(client, "fail", args("on purpose")).error, errc::failed, "on purpose");

    server.signal(SIGTERM);
    run();
    CHECK(slept.only().value.as<std::string>() == "rested");
    const process_result ended = server.wait();
    CHECK(ended.exit_code == 0);
    CHECK(ended.err.empty());
    CHECK(call(client, "add", args(1, 2)).error == errc::no_responders);
}

TEST_CASE("samples on nats: results find their consumer, even one that has restarted")
{
    const nats_server node;
    const server_process provider{"job_provider", {"--nats", node.url()}};
    const process_result ended =
        run_process(sample_command("job_consumer", {"--nats", node.url(), "--jobs", "3"}));
    CHECK(ended.exit_code == 0);
    CHECK_THAT(ended.out, contains("job 2 = 4") && contains("job 3 = 9"));

    const temporary_folder home;
    const std::string key = home.path() / "key";
    std::ofstream{key} << registry::make_key() << '\n';
    auto command = sample_command("job_consumer", {"--nats", node.url(), "--name", "ann", "--jobs",
                                                   "1", "--key-file", key, "--work-ms", "1000"});
    {
        child_process first{command};
        CHECK(first.read_line() == "listening on nats:jobs.results.ann");
        CHECK(first.read_line() == "job 1 queued");
    }
    command.emplace_back("--resume");
    CHECK_THAT(run_process(command).out, contains("job 1 = 1 (from before a restart)"));
}

TEST_CASE("samples on nats: the recorder gets every frame, in one process or in two")
{
    const nats_server node;
    const auto command = [&](const std::string& only) {
        return sample_command("topics", {"--nats", node.url(), "--count", "100", "--only", only});
    };
    CHECK_THAT(run_process(command("")).out, contains("recorder: 100 frames, 0 dropped"));

    child_process viewers{command("viewers")};
    REQUIRE(viewers.read_line() == "ready");
    CHECK(run_process(command("camera")).exit_code == 0);
    const process_result ended = viewers.wait();
    CHECK(ended.exit_code == 0);
    CHECK_THAT(ended.out, contains("recorder: 100 frames, 0 dropped") && contains("display: "));
}

TEST_CASE_METHOD(calling_fixture,
                 "samples on nats: a reduce outlives a worker or a node, or names what is missing")
{
    nats_cluster nodes;
    const auto worker = [&](std::size_t node, const std::string& name, const std::string& slow) {
        return server_process{"backorders",
                              {"--nats", nodes[node].url(), "--worker", name, "--count", "20",
                               "--threads", "1", "--slow", slow}};
    };
    const std::uint64_t each =
        std::stoull(run_process(sample_command("backorders", {"--count", "20"})).out);
    REQUIRE(each != 0);
    const server_process east = worker(1, "east", "0");
    server_process doomed = worker(2, "west", "60000");
    const nats::client probe{loop, nats::broker{nodes[0].url()}, "carts"};
    for (const char* const method : {"backorders.east", "backorders.west"}) {
        call_until_answered(probe, method);
    }

    // Without a replica, it waits for one until its time is up.
    const auto [has_replica, loses_node] =
        GENERATE(table<bool, bool>({{true, false}, {true, true}, {false, false}}));
    child_process coordinator{
        sample_command("backorders", {"--nats", nodes[0].url(), "--workers", "east,west",
                                      "--timeout", has_replica ? "60000" : "5000"})};
    REQUIRE(doomed.read_line().starts_with("evaluating"));
    if (has_replica) {
        const server_process replica = worker(1, "west", "0");
        doomed.signal(SIGKILL);
        if (loses_node) {
            nodes[0].kill();
        }
        CHECK(coordinator.wait().out == fmt::format("{}\n", 2 * each));
    } else {
        doomed.signal(SIGKILL);
        const process_result ended = coordinator.wait();
        CHECK(ended.exit_code == 1);
        CHECK(ended.out.empty());
        CHECK_THAT(ended.err, contains("missing 1 of 2 partitions: west"));
    }
}

#endif

} // namespace
} // namespace act::test
