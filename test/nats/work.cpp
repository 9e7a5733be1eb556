// What is built on calls: jobs and reduce.

#include "bare_peer.hpp"

#include <act/reduce.hpp>
#include <act/rpc/jobs.hpp>

#include <deque>
#include <ranges>

namespace act::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE_METHOD(shop_fixture,
                 "nats: a job's result goes to the subject that its reference names, if allowed")
{
    const auto [allowed, is_delivered] = GENERATE(table<std::string, bool>(
        {{"nats:results.ann", true}, {"nats:results.*", true}, {"nats:results", false}}));
    act::error undelivered;
    rpc::job_provider provider{loop,
                               shop.server,
                               [&](const reference&, act::error why) { undelivered = why; },
                               {.dialling = broker.dialling()}};
    provider.allow(allowed);
    provider.bind("square", [](ticket<int> job, int n) { std::move(job).complete(n * n); });
    REQUIRE(!readiness_of(*shop.service));

    rpc::job_consumer consumer{loop};
    rpc::server results{loop};
    consumer.receive_on(results);
    const nats::service receiving{loop, broker, results, "results.ann"};
    consumer.references().set_address("nats:results.ann");
    int result = 0;
    const registration squares =
        consumer.add<int>("squares", [&](reference_event<int> done) { result = done.value; });
    const reference reply_to = consumer.references().issue("squares", "1", {.timeout = 1min});
    consumer.async_submit(client, "square", reply_to, std::tuple{7},
                          loop.by_index(recorder<void>{}));
    run_until([&] { return result != 0 || undelivered; });
    if (is_delivered) {
        CHECK(result == 49);
    } else {
        check_error(undelivered, errc::disconnected, "not allowed");
    }
}

TEST_CASE_METHOD(shop_fixture, "nats: each address has its own share of the jobs")
{
    std::deque<ticket<int>> held;
    rpc::job_provider provider{loop,
                               shop.server,
                               [](const reference&, act::error) {},
                               {.max_jobs = 8, .dialling = broker.dialling()}};
    provider.allow("nats:results.*");
    provider.bind("keep", [&](ticket<int> job) { held.push_back(std::move(job)); });
    REQUIRE(!readiness_of(*shop.service));

    rpc::job_consumer consumer{loop};
    const registration results = consumer.add<int>("results", [](const reference_event<int>&) {});
    const auto submit_as = [&](const char* address) {
        consumer.references().set_address(address);
        const recorder<void> queued;
        consumer.async_submit(client, "keep", consumer.references().issue("results", ""),
                              std::tuple{}, loop.by_index(queued));
        run_until([&] { return queued.size() != 0; });
        return queued.only().error;
    };
    for (int each = 0; each < 7; ++each) {
        REQUIRE(!submit_as("nats:results.ann"));
    }
    CHECK(submit_as("nats:results.ann") == errc::overloaded);
    CHECK(!submit_as("nats:results.bob"));
}

auto sum_handler(std::chrono::milliseconds pause = {})
{
    return reduce::handler{.name = "sum",
                           .make = [] { return 0; },
                           .evaluate =
                               [pause](int& sum, int number) {
                                   std::this_thread::sleep_for(pause);
                                   sum += number;
                               },
                           .merge = [](int& sum, int more) { sum += more; }};
}

using sum_reducer = reduce::reducer<decltype(sum_handler())>;

struct reduce_fixture : shop_fixture {
    /// The numbers from 1 to 10.
    void serve(const std::string& partition, std::chrono::milliseconds pause = {})
    {
        sum_reducer& worker = workers.emplace_back(loop, sum_handler(pause));
        worker.add_local(partition, pool, std::views::iota(1, 11));
        worker.serve(shop.server);
        REQUIRE(!readiness_of(*shop.service));
    }

    event<int> total(timeout patience_for_it = 20s)
    {
        return outcome_of<int>([&](auto tag) { sum.async_run(std::move(tag)); },
                               {.timeout = patience_for_it});
    }

    thread_pool pool{loop, {.threads = 1}};
    std::deque<sum_reducer> workers;
    sum_reducer sum{loop, sum_handler()};
};

TEST_CASE_METHOD(reduce_fixture,
                 "nats: a partition whose worker says nothing is asked again, and counts once")
{
    serve("east");
    bare_peer west{*this, node, "shop.sum.west"};
    sum.add_remote("east", client);
    sum.add_remote("west", client, reduce::backup_policy{.delay = 20ms});
    const recorder<int> seen;
    sum.async_run(loop.by_index(seen));
    const bare_message first = west.receive();
    west.send({west.receive().reply, packed(100)});
    west.send({first.reply, packed(100)});
    run_until([&] { return seen.size() != 0; });
    CHECK(seen.only().value == 155);
}

TEST_CASE_METHOD(reduce_fixture, "nats: a worker that is only slow is not given up")
{
    serve("east", 20ms);
    sum.add_remote("east", client, reduce::backup_policy{.delay = 10ms, .attempts = 3});
    CHECK(total().value == 55);
}

TEST_CASE_METHOD(reduce_fixture, "nats: a run names the partitions that nobody answers for")
{
    serve("east");
    sum.add_remote("east", client);
    SECTION("nobody listens")
    {
        sum.add_remote("west", client, reduce::backup_policy{.rounds = {.backoff = 1ms}});
        check_error(total().error, errc::no_responders, "missing 1 of 2 partitions: west");
    }
    SECTION("the time runs out in a later round")
    {
        const retry_policy eagerly{.attempts = reduce::backup_policy::until_deadline,
                                   .backoff = 0ms};
        sum.add_remote("west", client, reduce::backup_policy{.rounds = eagerly});
        check_error(total(1s).error, errc::timed_out, "after: no responders");
    }
    SECTION("nobody answers")
    {
        const bare_peer west{*this, node, "shop.sum.west"};
        sum.add_remote("west", client);
        check_error(total(200ms).error, errc::timed_out, "west");
    }
}

TEST_CASE_METHOD(reduce_fixture,
                 "nats: a backup that finds no worker leaves the open attempt alone")
{
    std::optional<bare_peer> leaving{std::in_place, *this, node, "shop.sum.west"};
    sum.add_remote("west", client, reduce::backup_policy{.delay = 5ms, .attempts = 1000});
    const recorder<int> seen;
    sum.async_run(loop.by_index(seen, {.timeout = 1min}));
    const bare_message first = leaving->receive();
    leaving.reset();
    let_pass(300ms);
    SECTION("it answers")
    {
        bare_peer{*this, node, "unused"}.send({first.reply, packed(55)});
    }
    SECTION("another comes")
    {
        serve("west");
    }
    run_until([&] { return seen.size() != 0; });
    CHECK(seen.only().value == 55);
}

TEST_CASE_METHOD(reduce_fixture, "nats: a partition with no worker is asked for until the deadline")
{
    sum.add_remote("west", client);
    CHECK_THAT(total(200ms).error.message(), contains("missing 1 of 1 partitions: west"));

    const recorder<int> seen;
    sum.async_run(loop.by_index(seen, {.timeout = 1min}));
    let_pass(3300ms);
    serve("west");
    run_until([&] { return seen.size() != 0; });
    CHECK(seen.only().value == 55);
}

} // namespace
} // namespace act::test
