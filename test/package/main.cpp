// An outside program: it completes a ticket with act::act, then makes a call with act::rpc. If
// it is linked with act::sim, act::nats or act::grpc, it also calls into those.
#include <act/act.hpp>
#include <act/rpc.hpp>
#ifdef USE_GRPC
#include <act/grpc.hpp>
#endif
#ifdef USE_NATS
#include <act/nats.hpp>
#endif
#ifdef USE_SIM
#include <act/sim.hpp>
#endif

// The package says which Asio it was built with.
#ifdef ACT_USE_BOOST_ASIO
#include <boost/asio/io_context.hpp>
using boost::asio::io_context;
// On Boost, act leaves this name to the program.
struct asio;
#else
#include <asio/io_context.hpp>
using asio::io_context;
#endif

#include <fmt/format.h>

#include <chrono>
#include <stdexcept>
#include <tuple>
#include <utility>

#if defined(ASIO_NO_DEPRECATED) || defined(BOOST_ASIO_NO_DEPRECATED)
#error "act must leave this choice to its users"
#endif

using namespace std::chrono_literals;

int main()
{
    io_context io;
    act::proactor loop{io};

    int answer = 0;
    act::ticket<int> ticket =
        loop.initiate<int>(loop.by_index([&](act::event<int> done) { answer = done.value; }));
    std::move(ticket).complete(42);

    act::rpc::server server{loop};
    server.bind("add", [](int a, int b) { return a + b; });
    act::rpc::client client{loop, server.listen("127.0.0.1:0")};

    int sum = 0;
    const auto on_sum = [&](act::event<int> done) {
        sum = done.value;
        io.stop();
    };
    client.async_call<int>("add", std::tuple{1, 2}, loop.by_index(on_sum, {.timeout = 30s}));
    io.run();

#ifdef USE_SIM
    act::sim::world world{1};
    world.run_for(1h);
    if (world.elapsed() != 1h) {
        return 1;
    }
#endif
#ifdef USE_GRPC
    const act::rpc::server speaks_grpc{loop, act::grpc::speaking()};
#endif
#ifdef USE_NATS
    try {
        const act::nats::broker broker{""};
        return 1;
    } catch (const std::invalid_argument& refusal) {
        fmt::print("{}\n", refusal.what());
    }
#endif

    fmt::print("answer {}, sum {}\n", answer, sum);
    return answer == 42 && sum == 3 ? 0 : 1;
}
