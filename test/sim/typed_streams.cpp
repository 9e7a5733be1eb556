// Typed streams and interceptors, where a seed chooses the sizes, the pauses and the faults.

#include "sim_fixture.hpp"

#include <act/rpc.hpp>

#include <deque>

namespace act::test::typed_streams {
namespace {

using texts = rpc::stream<std::string>;
constexpr rpc::method<texts(texts, std::size_t)> mirror{"mirror"};

/// What each end of one call did.
struct history {
    std::vector<std::string> written;
    std::vector<std::string> served;
    std::vector<std::string> returned;
    bool was_finished = false;
    bool served_to_end = false;
    bool returned_to_end = false;
};

bool starts(const std::vector<std::string>& whole, const std::vector<std::string>& part)
{
    return part.size() <= whole.size() && std::equal(part.begin(), part.end(), whole.begin());
}

struct scene : sim_fixture {
    scene(std::uint64_t seed, const sim::network_faults& faults) : sim_fixture{seed, faults}
    {
        server.intercept([this](rpc::intercepted_call& call) -> asio::awaitable<void> {
            ++intercepted;
            call.on_end([this](const act::error& /*outcome*/) { ++ended; });
            co_await dawdle();
        });
        server.bind(mirror,
                    [this](rpc::stream_reader<std::string> in, rpc::stream_writer<std::string> out,
                           std::size_t number) -> asio::awaitable<void> {
                        while (const std::optional<std::string> next = co_await in.async_next()) {
                            calls[number].served.push_back(*next);
                            co_await dawdle();
                            co_await out.async_write(*next);
                        }
                        calls[number].served_to_end = true;
                    });
    }

    std::size_t below(std::size_t bound) { return loop.random_bits() % bound; }

    asio::awaitable<void> dawdle()
    {
        if (below(4) == 0) {
            co_await timers.async_wait(std::chrono::milliseconds{below(20)}, asio::use_awaitable);
        }
    }

    asio::awaitable<void> write(rpc::duplex<std::string, std::string> both, history& call)
    {
        for (std::size_t left = below(30); left != 0; --left) {
            const std::string item = std::to_string(left) + std::string(below(4) * 40'000, 'x');
            co_await both.async_write(item);
            call.written.push_back(item);
        }
        call.was_finished = true;
        both.finish();
    }

    asio::awaitable<void> converse(std::size_t number)
    {
        history& call = calls[number];
        const auto both = co_await client.async_call(mirror, number);
        spawn(loop, {.parent = co_await this_operation()}, write(both, call),
              loop.by_index(recorder<void>{}));
        while (const std::optional<std::string> next = co_await both.async_next()) {
            call.returned.push_back(*next);
            co_await dawdle();
        }
        call.returned_to_end = true;
    }

    std::deque<history> calls;
    int intercepted = 0;
    int ended = 0;
    timer_service timers{loop};
    rpc::server server{loop, {.max_memory = std::size_t{8} << 20}};
    sim::listener listening = net.listen("back:1", server);
    rpc::client client{loop, "back:1", from("front")};
};

TEST_CASE("a stream's items arrive in order, and only a whole stream ends without an error")
{
    const std::uint64_t seed = GENERATE(range(1U, 41U));
    CAPTURE(seed);
    const bool has_faults = seed % 4 != 0;
    scene test{seed, {.split = 0.2, .reset = seed % 4 == 1 ? 0.004 : 0}};
    const recorder<void> outcomes;
    for (std::size_t number = 0; number < 4; ++number) {
        test.calls.emplace_back();
        const std::chrono::milliseconds soon{test.below(150)};
        const std::size_t fault = has_faults ? test.below(4) : 0;
        const token call = spawn(test.loop, {.timeout = fault == 1 ? timeout{soon} : timeout{}},
                                 test.converse(number), test.loop.by_index(outcomes));
        if (fault == 2) {
            test.world.after(soon, [&test, call] { test.loop.cancel(call); });
        }
    }
    test.world.run();
    CHECK(outcomes.size() == test.calls.size());
    CHECK(test.ended == test.intercepted);
    CHECK(test.server.bytes_in_use() < std::size_t{256} << 10);
    for (const history& call : test.calls) {
        CHECK(starts(call.written, call.served));
        CHECK(starts(call.served, call.returned));
        CHECK((!call.served_to_end || (call.was_finished && call.served == call.written)));
        CHECK((!call.returned_to_end || (call.served_to_end && call.returned == call.written)));
        CHECK((has_faults || call.returned_to_end));
    }
}

TEST_CASE_METHOD(sim_fixture, "an interceptor takes nothing from the time of a call that waits")
{
    rpc::server server{loop};
    const sim::listener listening = net.listen("back:1", server);
    const rpc::client client{loop, "back:1", from("front")};
    server.intercept([](rpc::intercepted_call& /*call*/) {});
    const time_point deadline = world.now() + 10s;
    server.bind("work", [&](const rpc::request& call) {
        CHECK(std::chrono::abs(call.time_left.after(world.now()) - deadline) < 10ms);
        world.spend(20ms);
    });
    const recorder<void> outcomes;
    for (int number = 0; number < 8; ++number) {
        client.async_call<void>("work", std::tuple{}, loop.by_index(outcomes, {.timeout = 10s}));
    }
    REQUIRE(world.run_until([&] { return outcomes.size() == 8; }));
}

} // namespace
} // namespace act::test::typed_streams
