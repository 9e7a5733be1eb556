#include "server_process.hpp"
#include "support/system.hpp"

#include <act/proactor/proactor.hpp>
#include <act/reference/registry.hpp>
#include <act/rpc/client.hpp>

#include <asio/ip/tcp.hpp>
#include <fmt/format.h>

#include <csignal>
#include <fstream>
#include <iterator>
#include <thread>

namespace act::test {
namespace {

TEST_CASE("job_consumer gets its results from job_provider, or hears of a full queue")
{
    server_process provider{"job_provider", {"--max-jobs", "4"}}; // One is kept for others.
    const process_result served = run_process(
        sample_command("job_consumer", {"--provider", provider.address(), "--jobs", "3"}));
    CHECK(served.exit_code == 0);
    for (const char* line : {"job 1 = 1\n", "job 2 = 4\n", "job 3 = 9\n"}) {
        CHECK_THAT(served.out, contains(line));
    }

    server_process waiting{
        "job_consumer", {"--provider", provider.address(), "--jobs", "4", "--work-ms", "600000"}};
    while (waiting.read_line() != "job 4 failed: not queued: the queue is full") {
    }
    provider.signal(SIGTERM);
    const process_result told = waiting.wait();
    CHECK(told.exit_code == 1);
    CHECK_THAT(told.out, contains("job 1 failed: the provider shut down before the job ended"));
    CHECK(provider.wait().exit_code == 0);
}

TEST_CASE("job_consumer is killed, and gets its results after a restart with the same key")
{
    const temporary_folder folder;
    const std::string key_file = folder.path() / "key";
    std::ofstream{key_file} << registry::make_key() << '\n';
    const std::string port = std::to_string(free_port());
    server_process provider{"job_provider", {"--allow", "127.0.0.1:" + port}};
    std::vector<std::string> flags{
        "--provider", provider.address(), "--port", port,        "--key-file",
        key_file,     "--jobs",           "2",      "--work-ms", "2000"};

    server_process first{"job_consumer", flags};
    REQUIRE(first.read_line() == "job 1 queued");
    REQUIRE(first.read_line() == "job 2 queued");
    first.signal(SIGKILL);
    REQUIRE(first.wait().out.empty());

    flags.emplace_back("--resume");
    const process_result second = run_process(sample_command("job_consumer", flags));
    CHECK(second.exit_code == 0);
    CHECK_THAT(second.out, contains("job 1 = 1 (from before a restart)\n"));
    CHECK_THAT(second.out, contains("job 2 = 4 (from before a restart)\n"));
    provider.signal(SIGTERM);
    const process_result ended = provider.wait();
    CHECK(ended.exit_code == 0);
    CHECK(ended.err.empty());
}

TEST_CASE("job_consumer opens its references however its key file was saved")
{
    const std::string key = registry::make_key();
    const std::string mark = "\xef\xbb\xbf";
    const std::vector<std::pair<std::string, std::string>> files_and_sealing_keys{
        {key, key},         {key + "\r\n", key},      {mark + key + "\r\n", key},
        {key + " \n", key}, {key + " \n", key + " "}, {mark + key + "\r\n", mark + key + "\r"}};
    const temporary_folder folder;
    const std::string key_file = folder.path() / "key";
    const server_process provider{"job_provider"};
    for (const auto& [saved, sealing] : files_and_sealing_keys) {
        CAPTURE(saved, sealing);
        std::ofstream{key_file} << saved;
        server_process consumer{
            "job_consumer",
            {"--provider", provider.address(), "--key-file", key_file, "--jobs", "1", "--resume"}};

        asio::io_context io;
        const proactor loop{io};
        registry earlier{loop, {.keys = {sealing}}};
        const registration squares = earlier.add<int>("squares", [](event<int>) {});
        const rpc::client client{loop, consumer.address()};
        client.async_call<rpc::value>(
            "job.done", std::tuple{earlier.issue("squares", "3").text(), 9},
            loop.by_index([&](const event<rpc::value>& /*answer*/) { io.stop(); }));
        io.run();
        CHECK(consumer.read_line() == "job 3 = 9 (from before a restart)");
    }

    std::ofstream{key_file} << "\xff\xfe" << key.front() << '\0' << key;
    const process_result refused = run_process(
        sample_command("job_consumer", {"--provider", provider.address(), "--key-file", key_file}));
    CHECK_THAT(refused.err, contains("is UTF-16: save it as UTF-8"));
}

std::string http_get(const server_process& server, std::string_view path, std::string_view cookies)
{
    asio::ip::tcp::iostream stream;
    stream.expires_after(child_process::patience);
    stream.connect("127.0.0.1", server.port());
    stream << fmt::format("GET {} HTTP/1.1\r\nHost: {}\r\nCookie: {}\r\nConnection: close\r\n\r\n",
                          path, server.address(), cookies)
           << std::flush;
    return {std::istreambuf_iterator<char>{stream}, {}};
}

std::string start_visit(const server_process& server)
{
    const std::string response = http_get(server, "/start", "theme=dark");
    const std::string_view header = "Set-Cookie: act=";
    REQUIRE_THAT(response, contains(std::string{header}));
    const std::size_t begin = response.find(header) + header.size();
    return response.substr(begin, response.find(';', begin) - begin);
}

std::string finish_visit(const server_process& server, const std::string& cookie)
{
    return http_get(server, "/finish", "react=1; act=" + cookie + "; theme=dark").substr(9, 3);
}

TEST_CASE("cookie_server takes its cookie once, and never an altered one")
{
    server_process server{"cookie_server"};
    const std::string cookie = start_visit(server);
    for (std::size_t index = 0; index < cookie.size(); ++index) {
        std::string altered = cookie;
        altered[index] = altered[index] == 'A' ? 'B' : 'A';
        CAPTURE(altered);
        CHECK(finish_visit(server, altered) == "403");
    }
    CHECK(finish_visit(server, "") == "403");
    CHECK(finish_visit(server, cookie) == "200");
    CHECK(finish_visit(server, cookie) == "403");
    server.signal(SIGTERM);
    const process_result ended = server.wait();
    CHECK(ended.exit_code == 0);
    CHECK(ended.out == "visit 1: finished\n");
}

TEST_CASE("cookie_server refuses an expired cookie")
{
    const server_process server{"cookie_server", {"--expiry-ms", "50"}};
    const std::string cookie = start_visit(server);
    std::this_thread::sleep_until(reference::parse(cookie).value().expiry());
    CHECK(finish_visit(server, cookie) == "403");
}

} // namespace
} // namespace act::test
