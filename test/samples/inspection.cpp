#include "server_process.hpp"
#include "support/chrome_trace.hpp"
#include "support/fixture.hpp"
#include "support/promtool.hpp"

#include <act/inspect.hpp>
#include <act/rpc.hpp>

#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>

namespace act::test {
namespace {

std::string text_of_file(const std::string& path)
{
    std::ostringstream text;
    text << std::ifstream{path}.rdbuf();
    return text.str();
}

/// The lines after the count.
std::vector<std::string> pending_tree(child_process& server)
{
    server.signal(SIGUSR1);
    const std::string count = server.read_line();
    REQUIRE(count.ends_with(" pending"));
    std::vector<std::string> lines(std::stoul(count));
    for (std::string& line : lines) {
        line = server.read_line();
    }
    return lines;
}

void stop_cleanly(child_process& server)
{
    server.signal(SIGTERM);
    REQUIRE(server.wait().exit_code == 0);
}

TEST_CASE("samples: a server outlives SIGUSR1, and still stops at SIGTERM")
{
    server_process server{GENERATE("rpc_server", "echo_server", "cookie_server", "job_provider")};
    CHECK(pending_tree(server).empty());
    CHECK(pending_tree(server).empty());
    stop_cleanly(server);
}

TEST_CASE("job_consumer: SIGUSR1 shows the references that it waits for")
{
    const server_process provider{"job_provider"};
    server_process consumer{
        "job_consumer", {"--provider", provider.address(), "--jobs", "1", "--work-ms", "50000"}};
    REQUIRE(consumer.read_line() == "job 1 queued");
    CHECK_THAT(pending_tree(consumer).at(0), contains(R"(reference "reference squares", age)"));
}

TEST_CASE_METHOD(loop_fixture, "samples: a chain of processes shows its trees, and has one trace")
{
    const temporary_folder folder;
    const std::string back_end_trace = folder.path() / "back_end.json";
    const std::string gateway_trace = folder.path() / "gateway.json";
    const std::string counts = folder.path() / "metrics";
    server_process back_end{"rpc_server", {"--trace", back_end_trace, "--metrics", counts}};
    server_process gateway{"gateway", {"--upstream", back_end.address(), "--trace", gateway_trace}};
    // After one call through it, the gateway has the answer to its hello.
    const recorder<int> echoed;
    const rpc::client first{loop, gateway.address()};
    first.async_call<int>("echo", std::tuple{1}, loop.by_index(echoed));
    run_until([&] { return echoed.size() != 0; });

    const inspector inspected{loop, {.trace_capacity = 10}};
    const rpc::client client{loop, gateway.address()};
    const auto add = [&] {
        const recorder<int> sum;
        client.async_call<int>("add", std::tuple{1, 2}, loop.by_index(sum));
        run_until([&] { return sum.size() != 0; });
        CHECK(sum.only().value == 3);
    };

    const token sleeping =
        client.async_call<int>("sleep", std::tuple{3'600'000, 1}, loop.by_index(recorder<int>{}));
    const std::string id = fmt::format("{:016x}", inspected.pending().operations.at(0).trace);
    add();
    const std::vector<std::string> forwarding = pending_tree(gateway);
    REQUIRE(forwarding.size() == 2);
    CHECK_THAT(forwarding[0],
               contains(R"(index "serve sleep", age)") && contains("left, trace " + id));
    CHECK_THAT(forwarding[1], contains(R"(index "call sleep", age)"));
    CHECK(forwarding[1].starts_with("  "));
    const std::vector<std::string> serving = pending_tree(back_end);
    REQUIRE(serving.size() == 2);
    CHECK_THAT(serving[0], contains(R"("serve sleep")") && contains("left, trace " + id));
    CHECK_THAT(serving[1], contains(R"("timer")"));
    CHECK_THAT(text_of_file(counts), contains("act_pending_operations 2\n"));

    loop.cancel(sleeping);
    add();
    stop_cleanly(gateway);
    stop_cleanly(back_end);
    std::ostringstream own;
    write_chrome_trace(own, inspected.trace());
    const chrome_trace merged{
        {text_of_file(back_end_trace), own.str(), text_of_file(gateway_trace)}};
    CHECK(merged.open.empty());
    CHECK(merged.arrows.count({"remote child", "call sleep", "serve sleep"}) == 2);
    CHECK(merged.arrows.count({"remote child", "call add", "serve add"}) == 4);
    CHECK(merged.arrows.contains({"completion", "timer", "timer: cancelled"}));
    std::multiset<int> processes;
    for (const auto& [name, began] : merged.operations) {
        if (began.at("args").at("trace") == id) {
            processes.insert(began.at("pid").get<int>());
        }
    }
    CHECK(processes == std::multiset<int>{::getpid(), gateway.pid(), gateway.pid(), back_end.pid(),
                                          back_end.pid()});
    check_with_promtool(text_of_file(counts));
    CHECK_THAT(text_of_file(counts), contains(R"({label="serve add",outcome="ok"} 2)"));
}

TEST_CASE("tour: --trace writes one trace for its four loops")
{
    const temporary_folder folder;
    const std::string file = folder.path() / "tour.json";
    REQUIRE(run_process(sample_command("tour", {"--rounds", "0", "--trace", file})).exit_code == 0);
    const chrome_trace read{{text_of_file(file)}};
    CHECK(read.arrows.contains({"remote child", "call prices.ask", "serve prices.ask"}));
    CHECK(read.arrows.contains({"child", "serve prices.ask", "call ask"}));
    CHECK(read.arrows.contains({"remote child", "call ask", "serve ask"}));
    CHECK(read.arrows.contains({"completion", "call stock.ask", "call stock.ask: timed_out"}));
}

TEST_CASE("samples: a trace file that cannot be written is an error")
{
    const temporary_folder folder;
    const std::string file = folder.path() / "missing" / "trace.json";
    const process_result ended = run_process(sample_command("rpc_server", {"--trace", file}));
    CHECK(ended.exit_code == 1);
    CHECK_THAT(ended.err, contains("cannot write " + file));
}

} // namespace
} // namespace act::test
