#include "peers.hpp"

#include <act/rpc.hpp>

#include <cstdio>
#include <deque>
#include <tuple>
#include <utility>

namespace act::soak {

rpc::options patient_options()
{
    constexpr std::chrono::minutes patience{10};
    return {.channel = {.call_timeout = patience,
                        .connect_timeout = patience,
                        .stall_timeout = patience,
                        .peer_timeout = patience}};
}

void serve(const endpoint& local)
{
    asio::io_context io{1};
    proactor loop{io};
    std::deque<std::pair<ticket<std::uint64_t>, std::uint64_t>> held;
    rpc::server server{loop, patient_options()};
    server.bind("answer", [](std::uint64_t number) { return answer_to(number); });
    server.bind("hold", [&held](ticket<std::uint64_t> reply, std::uint64_t number) {
        held.emplace_back(std::move(reply), number);
    });
    server.bind("release", [&held] {
        for (; !held.empty(); held.pop_back()) { // Newest first, so that order cannot match them.
            std::move(held.back().first).complete(answer_to(held.back().second));
        }
    });
    server.bind("status", [&] { return std::tuple{loop.stats().pending, server.connections()}; });
    fmt::print("{}\n", server.listen(local));
    static_cast<void>(std::fflush(stdout));
    io.run();
}

void visit(const endpoint& server, const load& size)
{
    asio::io_context io{1};
    proactor loop{io};
    std::deque<rpc::client> clients;
    while (clients.size() < size.connections) {
        clients.emplace_back(loop, server, patient_options());
    }
    for (std::size_t number = 0; number < size.calls; ++number) {
        clients[number % clients.size()].async_call<std::uint64_t>(
            "hold", std::tuple{number}, loop.by_index([](const event<std::uint64_t>&) {}));
    }
    io.run();
}

} // namespace act::soak
