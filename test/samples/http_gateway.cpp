// curl, the gateway and rpc_server, each in a process of its own.

#include "server_process.hpp"
#include "support/fixture.hpp"

#include <act/rpc.hpp>

#include <asio/ip/tcp.hpp>
#include <asio/read.hpp>
#include <asio/write.hpp>

#include <csignal>
#include <fstream>
#include <map>

namespace act::test::http_gateway {
namespace {

struct reply {
    int status;
    std::string body;
};

reply reply_of(const process_result& curl)
{
    CAPTURE(curl.err);
    REQUIRE(curl.exit_code == 0);
    const std::size_t end = curl.out.rfind('\n');
    return {std::stoi(curl.out.substr(end + 1)), curl.out.substr(0, end)};
}

class gateway_fixture : public loop_fixture {
public:
    explicit gateway_fixture(const std::string& default_timeout = "3600000")
        : gateway{"http_gateway",
                  {"--upstream", back_end.address(), "--timeout-ms", default_timeout}}
    {
    }

    std::vector<std::string> curl(const std::string& method, const std::string& body,
                                  std::vector<std::string> flags = {})
    {
        const std::string file = folder_.path() / std::to_string(++files_);
        std::ofstream{file} << body;
        flags.insert(flags.begin(),
                     {"curl", "--disable", "--silent", "--show-error", "--globoff", "--noproxy",
                      "*", "--write-out", "%{http_code}", "--data-binary", "@" + file});
        flags.push_back("http://" + gateway.address() + "/" + method);
        return flags;
    }

    reply post(const std::string& method, const std::string& body,
               const std::vector<std::string>& flags = {})
    {
        return reply_of(run_process(curl(method, body, flags)));
    }

    int back_end_count(const std::string& name)
    {
        const recorder<std::map<std::string, int>> counts;
        direct_.async_call<std::map<std::string, int>>("stats", std::tuple{},
                                                       loop.by_index(counts));
        run_until([&] { return counts.size() != 0; });
        return counts.only().value.at(name);
    }

    void await_pending(bool any)
    {
        const auto give_up = clock::now() + patience;
        while ((back_end_count("pending") != 0) != any) {
            REQUIRE(clock::now() < give_up);
        }
    }

    /// For what curl will not send.
    asio::ip::tcp::socket send(std::string_view bytes)
    {
        asio::ip::tcp::socket socket{io};
        socket.connect({asio::ip::address_v4::loopback(), endpoint{gateway.address()}.port()});
        asio::write(socket, asio::buffer(bytes));
        return socket;
    }

    std::string read_to_end(asio::ip::tcp::socket& socket)
    {
        std::string text;
        const recorder<std::size_t> read;
        asio::async_read(socket, asio::dynamic_buffer(text),
                         loop.by_index(read, {.timeout = patience}));
        run_until([&] { return read.size() != 0; });
        CHECK(read.only().error == asio::error::eof);
        return text;
    }

    server_process back_end{"rpc_server"};
    server_process gateway;

private:
    rpc::client direct_{loop, back_end.address()};
    temporary_folder folder_;
    int files_ = 0;
};

struct hasty_fixture : gateway_fixture {
    hasty_fixture() : gateway_fixture{"20"} {}
};

std::string nested(std::size_t depth)
{
    return std::string(depth, '[') + std::string(depth, ']');
}

TEST_CASE_METHOD(gateway_fixture, "http_gateway: a POST becomes a call")
{
    const reply sum = post("add", "[40, 2]");
    CHECK(sum.status == 200);
    CHECK(sum.body == "42");
    const std::string mixed = R"({"a":[1,-2.5,null,true],"b":"é\n","c":18446744073709551615})";
    CHECK(post("echo", "[" + mixed + "]").body == mixed);
    CHECK(post("echo", nested(64)).body == nested(63));
    CHECK(post("stats", "").status == 200);
    CHECK(post("add", "[1, 2]", {"--http1.0"}).body == "3");
    CHECK(post("add", "[1, 2]", {"--header", "Transfer-Encoding: chunked"}).body == "3");

    // Without the gateway's "100 Continue", curl would wait for longer than the test does.
    const std::string large = '"' + std::string(1'000'000, 'x') + '"';
    const bool is_echoed = post("echo", "[" + large + "]",
                                {"--header", "Expect: 100-continue", "--expect100-timeout", "3600"})
                               .body == large;
    CHECK(is_echoed);
}

TEST_CASE_METHOD(gateway_fixture, "http_gateway: each error has its status and says why")
{
    const auto check = [](const reply& got, int status, const std::string& text) {
        CAPTURE(text);
        CHECK(got.status == status);
        CHECK(got.body.starts_with(R"({"error":")"));
        CHECK_THAT(got.body, contains(text));
    };
    check(post("brew", "[]"), 404, "brew");
    check(post("add", "[1]"), 400, "argument");
    check(post("fail", R"(["no tea"])"), 500, "no tea");
    check(post("act.ping", "[]"), 404, "reserved");
    check(post("echo", std::string{"[1]\0junk", 8}), 400, "null byte");
    check(post("stats", "", {"--header", "Transfer-Encoding: gzip"}), 400, "chunked");
    check(post("", "[]"), 400, "/METHOD");
    check(post("add?a=1", "[]"), 400, "/METHOD");
    check(post("add", "[]", {"--request", "GET"}), 405, "use POST");
    check(post("add", "[1, "), 400, "not valid JSON");
    check(post("echo", "[\"\xff\"]"), 400, "not valid JSON");
    check(post("echo", "[1e999]"), 400, "too large");
    check(post("add", R"({"a": 1})"), 400, "must be a JSON array");
    check(post("echo", nested(65)), 400, "nested");
    check(post("echo", nested(500'000)), 400, "nested");
    const std::string huge(3'000'000, ' ');
    for (const char* header : {"Expect:", "Expect: 100-continue", "Transfer-Encoding: chunked"}) {
        check(post("echo", huge, {"--header", header}), 413, "over 1048576 bytes");
    }
    check(post("add", "[]", {"--header", "X-Long: " + std::string(20'000, 'x')}), 431, "header");
    for (const std::string timeout : {"0", "-1", "1.5", "soon", "99999999999999999999"}) {
        check(post("add", "[1, 2]", {"--header", "X-Timeout-Ms: " + timeout}), 400, "X-Timeout-Ms");
    }
    auto not_http = send("hello?\r\n\r\n");
    CHECK_THAT(read_to_end(not_http), contains(" 400 "));
    CHECK(post("add", "[1, 2]").body == "3");

    back_end.signal(SIGKILL);
    back_end.wait();
    CHECK(post("add", "[1, 2]").status == 502);
}

TEST_CASE_METHOD(gateway_fixture, "http_gateway: pipelined requests are answered in order")
{
    auto socket = send("POST /sleep HTTP/1.1\r\nContent-Length: 13\r\n\r\n[200,\"first\"]");
    asio::write(
        socket,
        asio::buffer(std::string_view{
            "HEAD /add HTTP/1.1\r\n\r\n"
            "POST /echo HTTP/1.1\r\nConnection: close\r\nContent-Length: 8\r\n\r\n[\"last\"]"}));
    const std::string all = read_to_end(socket);
    CHECK_THAT(all, contains("\"first\"\nHTTP/1.1 405"));
    CHECK_THAT(all, !contains("error"));
    CHECK(all.ends_with("\"last\"\n"));
}

TEST_CASE_METHOD(gateway_fixture, "http_gateway: a client that leaves behind unread input cancels")
{
    auto socket = send("POST /sleep HTTP/1.1\r\nContent-Length: 11\r\n\r\n[3600000,0]");
    await_pending(true);
    asio::write(socket, asio::buffer(std::string(70'000, 'x')));
    socket.close();
    await_pending(false);
    CHECK(back_end_count("cancelled") != 0);
}

TEST_CASE_METHOD(gateway_fixture, "http_gateway: the back end has the request's deadline")
{
    child_process client{curl("sleep", "[3600000, 0]", {"--header", "X-Timeout-Ms: 2000"})};
    await_pending(true);
    gateway.stop(); // So it cannot send a cancel.
    await_pending(false);
    CHECK(back_end_count("timed_out") != 0);
    gateway.signal(SIGCONT);
    CHECK(reply_of(client.wait()).status == 504);
}

TEST_CASE_METHOD(hasty_fixture, "http_gateway: a request with no deadline gets the default")
{
    CHECK(post("sleep", "[3600000, 0]").status == 504);
    CHECK(post("sleep", "[100, 0]", {"--header", "X-Timeout-Ms: 60000"}).status == 200);
}

TEST_CASE_METHOD(gateway_fixture, "http_gateway: a client that leaves cancels its call")
{
    child_process client{curl("sleep", "[3600000, 0]")};
    await_pending(true);
    client.signal(SIGKILL);
    await_pending(false);
    CHECK(back_end_count("cancelled") != 0);
}

TEST_CASE_METHOD(gateway_fixture, "http_gateway: SIGTERM lets the requests in flight finish")
{
    auto idle = send("");
    child_process client{curl("sleep", R"([1000, "late"])", {"--include"})};
    await_pending(true);
    back_end.stop();
    gateway.signal(SIGTERM);
    CHECK(read_to_end(idle).empty());
    const int could_not_connect = 7;
    CHECK(run_process(curl("add", "[1, 2]")).exit_code == could_not_connect);

    back_end.signal(SIGCONT);
    const reply last = reply_of(client.wait());
    CHECK(last.status == 200);
    CHECK_THAT(last.body, contains("Connection: close"));
    CHECK(last.body.ends_with(R"("late")"));
    const process_result ended = gateway.wait();
    CHECK(ended.exit_code == 0);
    CHECK(ended.err.empty());
}

TEST_CASE_METHOD(gateway_fixture, "http_gateway: a second signal ends the drain with 503")
{
    auto idle = send("");
    child_process client{curl("sleep", "[3600000, 0]")};
    await_pending(true);
    gateway.signal(SIGTERM);
    CHECK(read_to_end(idle).empty());
    gateway.signal(SIGTERM);
    CHECK(reply_of(client.wait()).status == 503);
    CHECK(gateway.wait().exit_code == 0);
    await_pending(false);
}

} // namespace
} // namespace act::test::http_gateway
