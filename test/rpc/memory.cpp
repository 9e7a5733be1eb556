// A server's budget of bytes, against greedy peers. The server has a process of its own, so that
// its resident memory can be read, and capped.

#include "service_fixture.hpp"
#include "support/child_process.hpp"

#include <act/services/timer_service.hpp>

#include <asio/ip/tcp.hpp>
#include <asio/redirect_error.hpp>
#include <asio/steady_timer.hpp>
#include <fmt/format.h>

#include <sys/resource.h>

#include <array>
#include <fstream>
#include <iostream>
#include <optional>
#include <thread>

namespace act::test {
namespace {

using namespace std::literals;

constexpr std::size_t mebibyte = 1 << 20;
constexpr std::size_t test_budget = 64 * mebibyte;

// A sanitizer has an allocator of its own, which keeps what is freed.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool has_plain_allocator = false;
#else
constexpr bool has_plain_allocator = true;
#endif

/// One byte on the wire, if it is empty.
using wide = std::optional<std::array<std::int64_t, 127>>;

std::size_t status_bytes(pid_t process, const std::string& field)
{
    std::ifstream status{fmt::format("/proc/{}/status", process)};
    std::string word;
    while (status >> word && word != field + ":") {
    }
    std::size_t kibibytes = 0;
    status >> kibibytes;
    return kibibytes << 10;
}

void serve_within(std::size_t budget, std::size_t spare_address_space)
{
    asio::io_context io;
    const proactor loop{io};
    timer_service timers{loop};
    rpc::server server{
        loop, {.channel = {.call_timeout = 2s, .max_message = 4 * mebibyte}, .max_memory = budget}};
    server.bind("add", [](int a, int b) { return a + b; });
    server.bind("in use", [&] { return server.bytes_in_use(); });
    server.bind("size", [](std::string_view text) { return text.size(); });
    server.bind("large", [] { return std::string(mebibyte, 'x'); });
    server.bind("large error", [] { throw explain(errc::failed, std::string(60'000, 'x')); });
    server.bind("large later", [&]() -> asio::awaitable<std::string> {
        co_await timers.async_wait(50ms, asio::use_awaitable);
        co_return std::string(mebibyte, 'x');
    });
    server.bind("large after Asio's timer", [&]() -> asio::awaitable<std::string> {
        asio::steady_timer timer{io, 50ms};
        co_await timer.async_wait(asio::use_awaitable);
        co_return std::string(mebibyte, 'x');
    });
    std::optional<clock::time_point> common_end;
    server.bind("large together", [&]() -> asio::awaitable<std::string> {
        common_end = common_end.value_or(clock::now() + 100ms);
        co_await timers.async_wait(*common_end - clock::now(), asio::use_awaitable);
        co_return std::string(mebibyte, 'x');
    });
    server.bind("slow", [&](std::vector<std::string> /*kept*/) -> asio::awaitable<void> {
        co_await timers.async_wait(1h, asio::use_awaitable);
    });
    // It shows the size of its results only once all of its calls have started.
    asio::steady_timer told{io, 1h};
    server.bind("large when told", [&]() -> asio::awaitable<std::string> {
        asio_error_code cancelled;
        co_await told.async_wait(asio::redirect_error(asio::use_awaitable, cancelled));
        co_return std::string(3'000'000, 'x');
    });
    server.bind("tell", [&] { return told.cancel() != 0; });
    server.bind("count", [](const std::vector<wide>& all) { return all.size(); });
    server.bind("count later", [](std::vector<wide> all) -> asio::awaitable<std::size_t> {
        co_return all.size();
    });
    if (spare_address_space != 0) {
        const rlim_t cap = status_bytes(::getpid(), "VmSize") + spare_address_space;
        const rlimit limit{cap, cap};
        ::setrlimit(RLIMIT_AS, &limit);
    }
    std::cout << "port " << server.listen("127.0.0.1:0").port() << '\n' << std::flush;
    io.run();
}

/// This program again. A fork would start with the heap of the tests before it.
struct budget_server {
    explicit budget_server(std::size_t budget, std::size_t spare = 0)
        : process{{"env", fmt::format("BUDGET={}", budget), fmt::format("SPARE={}", spare),
                   std::filesystem::read_symlink("/proc/self/exe"), "the server with a budget"}}
    {
        std::string line;
        while (!line.starts_with("port ")) {
            line = process.read_line();
        }
        port = static_cast<std::uint16_t>(std::stoi(line.substr(5)));
    }

    child_process process;
    std::uint16_t port = 0;
};

/// Peers that write for as long as the server reads, and never read.
struct greedy_fixture : budget_server, loop_fixture {
    using budget_server::budget_server;

    void flood(std::size_t peers, std::string_view bytes)
    {
        std::vector<std::string_view> unsent(peers, bytes);
        while (greedy.size() < peers) {
            greedy.emplace_back(io).connect({asio::ip::address_v4::loopback(), port});
            greedy.back().non_blocking(true);
        }
        for (int idle_rounds = 0; idle_rounds < 20; ++idle_rounds) {
            for (std::size_t peer = 0; peer < peers; ++peer) {
                asio_error_code refused;
                const std::size_t sent =
                    greedy[peer].write_some(asio::buffer(unsent[peer]), refused);
                unsent[peer].remove_prefix(sent);
                idle_rounds = sent != 0 ? 0 : idle_rounds;
            }
            most_in_use = std::max(most_in_use, ask<std::size_t>("in use"));
            std::this_thread::sleep_for(10ms);
        }
    }

    template <class T, class... Arguments>
    T ask(std::string_view method, const Arguments&... arguments)
    {
        recorder<T> seen;
        polite.async_call<T>(method, std::tie(arguments...), loop.by_index(seen));
        run_until([&] { return seen.size() != 0; });
        REQUIRE_FALSE(seen.only().error);
        return seen.only().value;
    }

    [[nodiscard]] std::size_t grown_by(const std::string& field) const
    {
        const std::size_t now = status_bytes(process.pid(), field);
        return now - std::min(now, resident_at_first);
    }

    void wait_until_given_back()
    {
        const auto give_up = clock::now() + child_process::patience;
        while (has_plain_allocator && grown_by("RssAnon") > 8 * mebibyte) {
            REQUIRE(clock::now() < give_up);
            std::this_thread::sleep_for(20ms);
        }
    }

    std::size_t resident_at_first = status_bytes(process.pid(), "RssAnon");
    std::size_t most_in_use = 0;
    std::vector<asio::ip::tcp::socket> greedy;
    rpc::client polite{loop, fmt::format("127.0.0.1:{}", port)};
};

std::string requests(int count, std::string_view method, const rpc::value& params = array_of())
{
    std::string bytes;
    for (int id = 0; id < count; ++id) {
        bytes += array_of(0, id, method, params).bytes();
    }
    return bytes;
}

std::string half_a_message()
{
    return requests(1, "size", array_of(std::string(3'900'000, 'x'))).substr(0, 3'800'000);
}

/// Arguments for "count", of which each element takes a kibibyte once it is decoded.
rpc::value nils(std::size_t count)
{
    return array_of(std::vector<wide>(count));
}

struct greed {
    const char* name;
    void (*show)(greedy_fixture& test);
    /// False if the server can refuse all of it.
    bool holds_memory = true;
};

constexpr std::array kinds_of_greed{
    greed{"large arguments",
          [](greedy_fixture& test) {
              test.flood(3, requests(40, "slow", array_of(array_of(std::string(mebibyte, 'x')))));
          }},
    greed{"arguments that grow",
          [](greedy_fixture& test) {
              test.flood(3, requests(200, "slow", array_of(std::vector<std::string>(20'000))));
          }},
    greed{"first arguments that grow far",
          [](greedy_fixture& test) {
              test.flood(1, requests(1, "count", nils(200'000)) +
                                requests(1, "count later", nils(200'000)));
          },
          false},
    greed{"half-sent messages", [](greedy_fixture& test) { test.flood(40, half_a_message()); }},
    greed{"unread replies", [](greedy_fixture& test) { test.flood(100, requests(100, "large")); }},
    greed{"unread late replies",
          [](greedy_fixture& test) { test.flood(10, requests(100, "large later")); }},
    greed{"replies outside a turn",
          [](greedy_fixture& test) { test.flood(10, requests(100, "large after Asio's timer")); }},
    // Each peer stays under `max_unread_replies`.
    greed{"replies in one turn",
          [](greedy_fixture& test) { test.flood(14, requests(7, "large together")); }},
    greed{"first replies of many peers",
          [](greedy_fixture& test) {
              test.flood(200, requests(1, "large when told"));
              test.ask<bool>("tell");
              test.flood(0, {});
          }},
    greed{"unread errors",
          [](greedy_fixture& test) { test.flood(100, requests(2000, "large error")); }},
};

} // namespace

TEST_CASE("the server with a budget", "[.]")
{
    serve_within(std::stoul(std::getenv("BUDGET")), std::stoul(std::getenv("SPARE")));
}

TEST_CASE("greedy peers stay within the budget, others are served, and the memory comes back")
{
    // Where it can be, the server is under the lowest cap that allows it this budget.
    greedy_fixture test{test_budget, has_plain_allocator ? 2 * test_budget : 0};
    const greed& kind = GENERATE(from_range(kinds_of_greed));
    CAPTURE(kind.name);
    kind.show(test);
    CHECK((test.most_in_use > test_budget / 4 || !kind.holds_memory));
    CHECK(test.ask<int>("add", 1, 2) == 3);
    CHECK(test.ask<std::size_t>("size", std::string(3'000'000, 'x')) == 3'000'000);
    if (has_plain_allocator) {
        const std::size_t code = status_bytes(test.process.pid(), "RssFile");
        CHECK(test.grown_by("VmHWM") < code + test_budget + (test_budget / 4));
    }
    test.greedy.clear();
    test.wait_until_given_back();
}

TEST_CASE("messages that are all half received do not deadlock a full budget")
{
    greedy_fixture test{16 * mebibyte};
    const rpc::value params = array_of(std::string(3'000'000, 'x'));
    std::deque<rpc::client> senders;
    std::vector<recorder<rpc::value>> calls;
    while (senders.size() < 20) {
        senders.emplace_back(test.loop, fmt::format("127.0.0.1:{}", test.port));
        calls.push_back(begin_call(test.loop, senders.back(), "size", params));
    }
    for (const recorder<rpc::value>& call : calls) {
        test.run_until([&] { return call.size() != 0; });
        CHECK(call.only().error == act::error{});
    }
    test.wait_until_given_back(); // With the connections still open.
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST_CASE("when memory runs out below the budget, only the connections that wanted it close")
{
    greedy_fixture test{1024 * mebibyte, 48 * mebibyte};
    const greed& kind = GENERATE(from_range(kinds_of_greed));
    CAPTURE(kind.name);
    CHECK(test.ask<int>("add", 1, 2) == 3);
    kind.show(test);
    if (kind.name ==
        "half-sent messages"sv) { // Buffers are counted exactly, and calls by estimate.
        CHECK(test.most_in_use < 48 * mebibyte);
    }
    CHECK(test.ask<int>("add", 1, 2) == 3);
    CHECK_FALSE(test.process.has_ended());
}
#endif

} // namespace act::test
