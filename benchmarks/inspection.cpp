// What an inspector costs while it is on, against the same work without one.

#include "harness/numbered_window.hpp"
#include "harness/suite.hpp"

#include <act/inspect.hpp>
#include <act/rpc.hpp>

#include <optional>
#include <string_view>
#include <tuple>

namespace bench {
namespace {

using inspection = std::optional<act::inspector_options>;

constexpr std::size_t in_flight = 1024;

/// Keeps `in_flight` numbered operations going, each begun by `begin(number, tag)`.
template <class Begin>
class restarter {
public:
    restarter(asio::io_context& io, act::proactor& loop, trial& run, Begin begin)
        : io_{io}, loop_{loop}, window_{run, in_flight}, begin_{begin}
    {
    }

    void run()
    {
        for (std::size_t count = 0; count < in_flight; ++count) {
            start();
        }
        io_.run();
        window_.check_drained();
    }

private:
    void start()
    {
        const std::uint64_t number = window_.start();
        begin_(number, loop_.by_index([this, number](act::event<std::uint64_t> done) {
            check(!done.error && done.value == number, "the result of another operation");
            if (window_.finish()) {
                start();
            } else if (loop_.stats().pending == 0) {
                io_.stop();
            }
        }));
    }

    asio::io_context& io_;
    act::proactor& loop_;
    numbered_window window_;
    Begin begin_;
};

struct inspected_loop {
    explicit inspected_loop(const inspection& chosen)
    {
        if (chosen) {
            inspector.emplace(loop, *chosen);
        }
    }

    asio::io_context io{1};
    act::proactor loop{io};
    std::optional<act::inspector> inspector;
};

void operations(trial& run, const inspection& chosen)
{
    inspected_loop on{chosen};
    restarter{on.io, on.loop, run,
              [&](std::uint64_t number, auto tag) {
                  on.loop.initiate<std::uint64_t>(std::move(tag)).complete(number);
              }}
        .run();
}

/// The server has a proactor of its own, so that only its side of each call is inspected.
void calls(trial& run, const inspection& chosen, std::string_view method)
{
    inspected_loop on{chosen};
    act::rpc::server server{on.loop};
    server.bind("now", [](std::uint64_t number) { return number; });
    server.bind("ticket", [](act::ticket<std::uint64_t> call, std::uint64_t number) {
        std::move(call).complete(number);
    });
    act::proactor calling{on.io};
    const act::rpc::client client{calling, server.listen("127.0.0.1:0")};
    restarter{on.io, calling, run,
              [&](std::uint64_t number, auto tag) {
                  client.async_call<std::uint64_t>(method, std::tuple{number}, std::move(tag));
              }}
        .run();
}

benchmark_case inspected_case(std::string name, std::string description,
                              const std::function<void(trial&, const inspection&)>& work)
{
    const auto under = [&](const inspection& chosen) {
        return nanoseconds_each([work, chosen](trial& run) { work(run, chosen); });
    };
    return {.name = std::move(name),
            .description = std::move(description),
            .unit = unit::nanoseconds,
            .act = {{"inspector", under(act::inspector_options{})},
                    {"with metrics", under(act::inspector_options{.metrics = true})},
                    {"with a trace", under(act::inspector_options{.trace_capacity = 65'536})}},
            .peers = {{"no inspector", under(std::nullopt)}}};
}

} // namespace

suite make_suite()
{
    return {
        .name = "inspection",
        .cases = {
            inspected_case("operation", "start, complete and dispatch; 1024 in flight", operations),
            inspected_case("call-at-once",
                           "both ends of a call to a method that returns its result",
                           [](trial& run, const inspection& chosen) { calls(run, chosen, "now"); }),
            inspected_case(
                "call-by-ticket", "both ends of a call to a method that takes a ticket",
                [](trial& run, const inspection& chosen) { calls(run, chosen, "ticket"); }),
        }};
}

} // namespace bench
