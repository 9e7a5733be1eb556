#include "server_process.hpp"
#include "support/fixture.hpp"

#include <act/rpc.hpp>

#include <asio/read.hpp>
#include <asio/write.hpp>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <map>

namespace act::test {
namespace {

using namespace std::chrono_literals;

struct sample_caller : loop_fixture {
    template <class... Args>
    recorder<rpc::value> start(const rpc::peer& server, std::string_view method,
                               const Args&... args)
    {
        recorder<rpc::value> reply;
        last_token = server.async_call<rpc::value>(method, std::tie(args...), loop.by_index(reply));
        return reply;
    }

    event<rpc::value> finish(const recorder<rpc::value>& reply)
    {
        run_until([&] { return reply.size() != 0; });
        return reply.only();
    }

    template <class... Args>
    event<rpc::value> call(const rpc::peer& server, std::string_view method, const Args&... args)
    {
        return finish(start(server, method, args...));
    }

    void await_pending(const rpc::peer& server, bool any)
    {
        const auto give_up = clock::now() + patience;
        while ((call(server, "stats").value.as<std::map<std::string, int>>().at("pending") != 0) !=
               any) {
            REQUIRE(clock::now() < give_up);
        }
    }

    token last_token;
};

bool is_one_line(const std::string& text)
{
    return text.size() > 1 && std::ranges::count(text, '\n') == 1 && text.ends_with('\n');
}

TEST_CASE("samples: each has --help, and one line for a bad flag")
{
    int count = 0;
    for (const auto& entry : std::filesystem::directory_iterator{ACT_SAMPLES_DIR}) {
        if (entry.is_regular_file() && !entry.path().has_extension() &&
            entry.path().filename() != "Makefile") {
            ++count;
            CAPTURE(entry.path());
            const process_result help = run_process({entry.path(), "--help"});
            CHECK(help.exit_code == 0);
            CHECK_THAT(help.out, contains(entry.path().filename()));
            const process_result bad = run_process({entry.path(), "--no-such-flag"});
            CHECK(bad.exit_code == 2);
            CHECK(is_one_line(bad.err));
        }
    }
    CHECK(count >= 4);
}

TEST_CASE("samples: a server names a port in use, and stops cleanly on a signal")
{
    const std::string name = GENERATE("rpc_server", "gateway", "echo_server");
    const server_process upstream{"rpc_server"};
    std::vector<std::string> flags{"--port", "0"};
    if (name == "gateway") {
        flags.insert(flags.end(), {"--upstream", upstream.address()});
    }
    server_process first{name, flags};
    flags[1] = first.port();
    const process_result second = run_process(sample_command(name, flags));
    CHECK(second.exit_code == 1);
    CHECK(is_one_line(second.err));
    CHECK_THAT(second.err, contains("in use"));

    first.signal(GENERATE(SIGINT, SIGTERM));
    const process_result stopped = first.wait();
    CHECK(stopped.exit_code == 0);
    CHECK(stopped.err.empty());
}

TEST_CASE_METHOD(sample_caller, "rpc_server: its methods, directly and through the gateway")
{
    const server_process server{"rpc_server"};
    const server_process gateway{"gateway", {"--upstream", server.address()}};
    const rpc::client client{loop, GENERATE(false, true) ? gateway.address() : server.address()};

    const auto nested = std::tuple{2.0, "two", std::map<int, bool>{{-2, true}}};
    CHECK(call(client, "echo", nested).value == rpc::value::of(nested));
    CHECK(call(client, "add", 40, 2).value.as<int>() == 42);
    CHECK(call(client, "add", INT64_MAX, 1).error.message() == "the sum does not fit 64 bits");
    CHECK(call(client, "add", 1).error == errc::bad_arguments);
    CHECK(call(client, "fail", "no tea").error.message() == "no tea");
    CHECK(call(client, "brew").error == errc::unknown_method);

    const auto slow = start(client, "sleep", 3'600'000, "slow");
    const token slow_token = last_token;
    CHECK(call(client, "sleep", 1, "quick").value.as<std::string>() == "quick");
    await_pending(client, true);
    loop.cancel(slow_token);
    CHECK(finish(slow).error == errc::cancelled);
    await_pending(client, false);
}

TEST_CASE_METHOD(sample_caller, "gateway: a lost connection ends its calls at either end")
{
    server_process server{"rpc_server"};
    const server_process gateway{"gateway", {"--upstream", server.address()}};
    const rpc::client direct{loop, server.address()};
    const rpc::client client{loop, gateway.address()};
    const auto slow = start(client, "sleep", 3'600'000, 0);
    await_pending(direct, true);

    if (GENERATE(false, true)) {
        client.close();
        await_pending(direct, false);
        CHECK(finish(slow).error == errc::disconnected);
    } else {
        server.signal(SIGKILL);
        CHECK(finish(slow).error == errc::dependency_down);
    }
}

TEST_CASE_METHOD(sample_caller, "rpc_server: a signal lets the calls in flight finish")
{
    server_process server{"rpc_server"};
    const rpc::client client{loop, server.address()};
    const auto slow = start(client, "sleep", 300, "done");
    REQUIRE(!call(client, "echo", "the sleep has arrived").error);
    server.signal(SIGTERM);
    CHECK(finish(slow).value.as<std::string>() == "done");
    CHECK(server.wait().exit_code == 0);
}

TEST_CASE("echo_server: it echoes, and drops a client that goes quiet")
{
    const server_process server{"echo_server", {"--timeout", "2000"}};
    asio::io_context io;
    asio::ip::tcp::socket socket{io};
    socket.connect(endpoint{server.address()});
    const auto start = clock::now();
    asio::write(socket, asio::buffer(std::string_view{"hello"}));

    std::string echoed;
    act::error end;
    asio::async_read(socket, asio::dynamic_buffer(echoed), [&](auto error, auto) { end = error; });
    io.run_for(loop_fixture::patience);
    CHECK(echoed == "hello");
    CHECK(end == asio::error::eof);
    CHECK(clock::now() - start >= 2s);
}

TEST_CASE("tour: every check holds, and the race runs")
{
    const process_result toured = run_process(sample_command("tour", {"--rounds", "1"}));
    CHECK(toured.err.empty());
    CHECK(toured.exit_code == 0);
    CHECK_THAT(toured.out, contains("ok: nothing is pending") && contains("thread per call"));
}

} // namespace
} // namespace act::test
