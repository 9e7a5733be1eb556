// Blocking calls, strands, and a server on several cores.

#include "service_fixture.hpp"

#include <asio/strand.hpp>
#include <asio/use_future.hpp>

#include <future>
#include <set>
#include <thread>

namespace act::test {
namespace {

using namespace std::chrono_literals;

/// How many of its calls a thread got its own answer to.
int add_blocking(const rpc::peer& callee, std::string_view method, int own, int calls)
{
    int right = 0;
    for (int number = 0; number < calls; ++number) {
        const event<int> sum = callee.call_blocking<int>(method, array_of(own, number));
        right += !sum.error && sum.value == own + number ? 1 : 0;
    }
    return right;
}

template <class T>
T await_thread(loop_fixture& test, std::future<T>& result)
{
    test.run_until([&] { return result.wait_for(0s) == std::future_status::ready; });
    return result.get();
}

TEST_CASE_METHOD(service_fixture, "threads make blocking calls, and each gets its own answer")
{
    const rpc::client client{loop, address};
    const auto start = [&](int own) {
        return std::async(std::launch::async, add_blocking, std::cref(client), "add", own, 100);
    };
    std::array threads{start(1000), start(2000), start(3000)};
    for (std::future<int>& each : threads) {
        CHECK(await_thread(*this, each) == 100);
    }
}

TEST_CASE_METHOD(service_fixture, "a blocking call ends with its error, timeout or shutdown")
{
    const rpc::client client{loop, address};
    const auto start = [&](std::string_view method, timeout limit) {
        return std::async(std::launch::async, [&client, method, limit] {
            return client.call_blocking<int>(method, array_of(), {.timeout = limit}).error;
        });
    };
    auto unknown = start("nope", {});
    CHECK(await_thread(*this, unknown).message() == "unknown method \"nope\"");

    server->bind("block", [&] {
        return client.call_blocking<int>("hold", array_of()).error ==
               std::errc::resource_deadlock_would_occur;
    });
    CHECK(call(client, "block").value == rpc::value::of(true));

    auto waiting = start("hold", {});
    const ticket<rpc::value> work = take_held();
    auto brief = start("hold", 1ms);
    CHECK(await_thread(*this, brief) == errc::timed_out);
    loop.shutdown();
    CHECK(await_thread(*this, waiting) == errc::shut_down);
}

TEST_CASE("a client and a server each run on a strand of a multi-threaded io_context")
{
    asio::io_context io;
    proactor serving{asio::make_strand(io)};
    proactor calling{asio::make_strand(io)};
    rpc::server server{serving};
    server.bind("now", [](int a, int b) { return a + b; });
    server.bind("elsewhere", [&io](ticket<int> reply, int a, int b) {
        asio::post(io, [reply = std::move(reply), sum = a + b]() mutable {
            std::move(reply).complete(sum);
        });
    });
    server.bind("coroutine", [](int a, int b) -> asio::awaitable<int> {
        co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable);
        co_return a + b;
    });
    const rpc::client client{calling, server.listen("127.0.0.1:0")};

    std::vector<std::jthread> runners(3);
    for (std::jthread& each : runners) {
        each = std::jthread{[&io] { io.run(); }};
    }
    const auto start = [&](std::string_view method) {
        return std::async(std::launch::async, add_blocking, std::cref(client), method, 1, 200);
    };
    std::array callers{start("now"), start("elsewhere"), start("coroutine")};
    for (std::future<int>& each : callers) {
        CHECK(each.get() == 200);
    }
    asio::post(calling.get_executor(), [&] { calling.shutdown(); });
    asio::post(serving.get_executor(), [&] { serving.shutdown(); });
    runners.clear();
    CHECK(calling.stats().pending == 0);
    CHECK(serving.stats().pending == 0);
}

TEST_CASE("coroutines on many strands share one client, and each goes on in its own strand")
{
    asio::io_context io;
    const proactor shared{asio::make_strand(io)};
    rpc::server server{shared};
    server.bind("add", [](int a, int b) { return a + b; });
    const rpc::client client{shared, server.listen("127.0.0.1:0")};

    using strand = asio::strand<asio::io_context::executor_type>;
    const auto count_right = [&](strand own, int first) -> asio::awaitable<int> {
        int right = 0;
        for (int second = 0; second < 50; ++second) {
            const int sum =
                co_await client.async_call<int>("add", std::tuple{first, second},
                                                shared.with({.timeout = 60s}, asio::use_awaitable));
            right += sum == first + second && own.running_in_this_thread() ? 1 : 0;
        }
        co_return right;
    };
    std::vector<std::future<int>> connections(40);
    for (int number = 0; std::future<int> & each : connections) {
        const strand own = asio::make_strand(io);
        each = asio::co_spawn(own, count_right(own, 100 * number++), asio::use_future);
    }
    std::vector<std::jthread> runners(3);
    for (std::jthread& each : runners) {
        each = std::jthread{[&io] { io.run(); }};
    }
    for (std::future<int>& each : connections) {
        CHECK(each.get() == 50);
    }
    asio::post(shared.get_executor(), [&] { shared.shutdown(); });
    runners.clear();
    CHECK(shared.stats().pending == 0);
}

class multicore_fixture : public service_fixture {
public:
    static constexpr std::size_t threads = 3;

    multicore_fixture()
    {
        cores.emplace(loop, threads, [this](const initiator& own, rpc::server& part) {
            part.bind("thread",
                      [] { return std::hash<std::thread::id>{}(std::this_thread::get_id()); });
            part.bind("hold", [this](ticket<rpc::value> reply) {
                asio::post(io, [this, reply = std::move(reply)]() mutable {
                    held.push_back(std::move(reply));
                });
            });
            part.bind("throw_from_handler", [own] {
                asio::post(own.get_executor(), [] { throw std::runtime_error{"from a core"}; });
            });
        });
        address = cores->listen("127.0.0.1:0");
        server.reset();
    }

    std::optional<rpc::multicore_server> cores;
};

TEST_CASE_METHOD(multicore_fixture, "a multicore server deals connections out to all its threads")
{
    std::multiset<std::size_t> seen;
    for (std::size_t count = 0; count < 2 * threads; ++count) {
        seen.insert(call(rpc::client{loop, address}, "thread").value.as<std::size_t>());
    }
    for (const std::size_t thread : seen) {
        CHECK(seen.count(thread) == 2);
    }
    CHECK_THROWS_AS(rpc::multicore_server(loop, 0, {}), std::invalid_argument);
}

TEST_CASE_METHOD(multicore_fixture, "an exception on a core leaves through the owner's run")
{
    const rpc::client client{loop, address};
    CHECK_FALSE(client.notify("throw_from_handler", array_of()));
    CHECK_THROWS_WITH(io.run_for(patience), "from a core");
    CHECK(call(client, "thread").error == act::error{});
}

TEST_CASE_METHOD(multicore_fixture, "a multicore drain waits for the calls being served")
{
    const rpc::client client{loop, address};
    const auto served = begin_call(loop, client, "hold");
    ticket<rpc::value> work = take_held();
    const recorder<void> drained;
    const token draining = cores->async_drain(loop.by_index(drained));
    CHECK(call(client, "thread").error == errc::shut_down);
    CHECK(drained.size() == 0);

    SECTION("and completes after the last")
    {
        std::exchange(work, {}).complete(rpc::value::of(5));
        run();
        CHECK(served.only().value == rpc::value::of(5));
        CHECK(drained.only().error == act::error{});
    }
    SECTION("until it is cancelled")
    {
        loop.cancel(draining);
        run();
        CHECK(served.only().error == errc::disconnected);
        CHECK(drained.only().error == errc::cancelled);
    }
    SECTION("until the server is destroyed")
    {
        cores.reset();
        run();
        CHECK(served.only().error);
        CHECK(drained.only().error == errc::shut_down);
        CHECK(work.stopped());
    }
}

TEST_CASE_METHOD(multicore_fixture,
                 "a multicore drain that is cancelled at once closes connections")
{
    const rpc::client client{loop, address};
    const auto served = begin_call(loop, client, "hold");
    const ticket<rpc::value> work = take_held();
    const recorder<void> drained;
    loop.cancel(cores->async_drain(loop.by_index(drained)));
    run();
    CHECK(served.only().error == errc::disconnected);
    CHECK(drained.only().error == errc::cancelled);
}

TEST_CASE_METHOD(multicore_fixture, "a multicore server that listens after a drain serves again")
{
    const recorder<void> drained;
    const token draining = cores->async_drain(loop.by_index(drained));
    if (GENERATE(false, true)) {
        loop.cancel(draining);
    }
    run();
    REQUIRE(drained.size() == 1);
    const endpoint again = cores->listen("127.0.0.1:0");
    for (std::size_t count = 0; count < threads; ++count) {
        CHECK_FALSE(call(rpc::client{loop, again}, "thread").error);
    }
}

TEST_CASE_METHOD(multicore_fixture, "the owner's shutdown reaches every core")
{
    const rpc::client client{loop, address};
    begin_call(loop, client, "hold");
    const ticket<rpc::value> work = take_held();
    loop.shutdown();
    run();
    CHECK(await_stop(work));
}

} // namespace
} // namespace act::test
