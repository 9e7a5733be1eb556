#include "../services/gate.hpp"
#include "support/fixture.hpp"

#include <act/reduce.hpp>
#include <act/rpc.hpp>

#include <functional>

namespace act::test {
namespace {

struct number_range {
    int least = 0;
    int most = 0;
    MSGPACK_DEFINE(least, most)
};

struct number_tally {
    int count = 0;
    int sum = 0;
    MSGPACK_DEFINE_MAP(count, sum)
};

auto tally_handler(const std::function<void()>& on_object)
{
    return reduce::handler{.name = "tally",
                           .make = [] { return number_tally{}; },
                           .evaluate =
                               [&on_object](number_tally& tally, int number) {
                                   on_object();
                                   tally = {tally.count + 1, tally.sum + number};
                               },
                           .merge =
                               [](number_tally& tally, number_tally more) {
                                   tally = {tally.count + more.count, tally.sum + more.sum};
                               },
                           .filter =
                               [](int number, const number_range& wanted) {
                                   return number >= wanted.least && number <= wanted.most;
                               }};
}

using tally_reducer = reduce::reducer<decltype(tally_handler({}))>;

/// Serves the hundred numbers from `first`, and has a client of itself.
struct tally_worker {
    tally_worker(const initiator& loop, const std::string& partition, int first)
        : pool{loop, {.threads = 1}},
          served{std::in_place, loop, tally_handler(on_object)},
          server{std::in_place, loop},
          client{loop, server->listen("127.0.0.1:0")}
    {
        served->add_local(partition, pool, std::views::iota(first, first + 100));
        served->serve(*server);
    }

    tally_worker(const tally_worker&) = delete;
    tally_worker& operator=(const tally_worker&) = delete;
    ~tally_worker() { door.open(); }

    void block()
    {
        on_object = [this] { door.pass(); };
    }

    gate door;
    std::function<void()> on_object = [] {};
    thread_pool pool;
    std::optional<tally_reducer> served;
    std::optional<rpc::server> server;
    rpc::client client;
};

struct remote_reduce_fixture : loop_fixture {
    token start(const options& chosen = {})
    {
        return total.async_run({1, 1000}, loop.by_index(done, chosen));
    }

    const event<number_tally>& outcome()
    {
        run_until([this] { return done.size() != 0; });
        return done.only();
    }

    void check_missing(errc kind, const std::string& text)
    {
        CHECK(outcome().error == kind);
        CHECK_THAT(outcome().error.message(), contains(text));
        CHECK(outcome().value.count == 0);
    }

    void wait_until_west_is_midway()
    {
        run_until([this] { return west.door.arrived() == 1; });
    }

    /// Calls are served in order, so the answer to a later one shows that the cancel has arrived.
    void check_that_west_stops()
    {
        const recorder<rpc::value> behind_the_cancel;
        west.client.async_call<rpc::value>("nothing", std::tuple{},
                                           loop.by_index(behind_the_cancel));
        run_until([&] { return behind_the_cancel.size() == 1; });
        west.door.open();
        run_until([this] { return loop.stats().pending == 0; });
        CHECK(west.door.arrived() == 1);
    }

    tally_worker east{loop, "east", 0};
    tally_worker west{loop, "west", 100};
    std::function<void()> on_object = [] {};
    recorder<number_tally> done;
    tally_reducer total{loop, tally_handler(on_object)};
};

TEST_CASE_METHOD(remote_reduce_fixture, "reduce: merges workers and local threads, with user types")
{
    total.add_remote("east", east.client);
    total.add_remote("west", west.client);
    total.add_local("here", east.pool, std::views::iota(200, 300));
    total.async_run({50, 249}, loop.by_index(done));
    CHECK_FALSE(outcome().error);
    CHECK(outcome().value.count == 200);
    CHECK(outcome().value.sum == (50 + 249) * 100);
}

TEST_CASE_METHOD(remote_reduce_fixture, "reduce: an error names the worker's partition")
{
    total.add_remote("east", east.client);

    SECTION("when its handler throws")
    {
        west.on_object = [] { throw std::runtime_error{"bad number"}; };
        west.server->reveal_exceptions();
        total.add_remote("west", west.client);
        start();
        check_missing(errc::failed, "tally is missing 1 of 2 partitions: west (bad number)");
    }
    SECTION("but not the text of its exception, unless the worker reveals it")
    {
        west.on_object = [] { throw std::runtime_error{"bad number"}; };
        west.server->on_exception([](const rpc::exception_report& /*report*/) {});
        total.add_remote("west", west.client);
        start();
        check_missing(errc::failed, "west (internal error ");
    }
    SECTION("when it holds another, which is then not counted twice")
    {
        total.add_remote("west", east.client);
        start();
        check_missing(errc::unknown_method, "1 of 2 partitions: west (");
    }
    SECTION("when its reducer is gone")
    {
        west.served.reset();
        total.add_remote("west", west.client);
        start();
        check_missing(errc::unknown_object, "1 of 2 partitions: west (no longer served)");
    }
    SECTION("when it is lost midway")
    {
        west.block();
        total.add_remote("west", west.client);
        start();
        wait_until_west_is_midway();
        west.server.reset();
        check_missing(errc::disconnected, "1 of 2 partitions: west (");
    }
    SECTION("when it is too slow")
    {
        west.block();
        total.add_remote("west", west.client);
        start({.timeout = std::chrono::milliseconds{50}});
        check_missing(errc::timed_out, "west (timed out)");
    }
}

TEST_CASE_METHOD(remote_reduce_fixture, "reduce: cancelling stops a worker's threads")
{
    west.block();
    total.add_remote("west", west.client);
    const token running = start();
    wait_until_west_is_midway();
    loop.cancel(running);
    check_missing(errc::cancelled, "");
    check_that_west_stops();
}

TEST_CASE_METHOD(remote_reduce_fixture, "reduce: a replica stands in for a worker lost midway")
{
    tally_worker spare{loop, "west", 100};
    west.block();
    total.add_remote("east", east.client);
    total.add_replicas("west", std::vector{&west.client, &spare.client});
    start();
    wait_until_west_is_midway();
    west.server.reset();
    CHECK_FALSE(outcome().error);
    CHECK(outcome().value.count == 199);
    CHECK(outcome().value.sum == 199 * 100);
}

TEST_CASE_METHOD(remote_reduce_fixture, "reduce: a for-each runs on a worker")
{
    const auto counters = std::make_shared<std::vector<int>>(std::vector{1, 2, 3});
    const reduce::for_each increment{.name = "increment",
                                     .evaluate = [](int& counter) { ++counter; }};
    reduce::reducer worker{loop, increment};
    worker.add_local("counters", east.pool, counters);
    worker.serve(*east.server);

    reduce::reducer coordinator{loop, increment};
    coordinator.add_remote("counters", east.client);
    const recorder<void> visited;
    coordinator.async_run(loop.by_index(visited));
    run_until([&] { return visited.size() == 1; });
    CHECK_FALSE(visited.only().error);
    CHECK(*counters == std::vector{2, 3, 4});
}

TEST_CASE_METHOD(remote_reduce_fixture, "reduce: a client may be destroyed, moved or a temporary")
{
    auto brief = std::make_unique<rpc::client>(loop, west.client.remote());
    total.add_remote("east", rpc::client{loop, east.client.remote()});
    SECTION("destroyed")
    {
        total.add_replicas("west", std::vector{brief.get()});
        brief.reset();
        start();
        check_missing(errc::disconnected, "missing 1 of 2 partitions: west");
    }
    SECTION("moved")
    {
        total.add_remote("west", *brief);
        const rpc::client moved = std::move(*brief);
        brief.reset();
        start();
        CHECK(outcome().value.sum == 199 * 100);
    }
}

} // namespace
} // namespace act::test
