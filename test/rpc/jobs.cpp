#include "support/deferred.hpp"
#include "support/fixture.hpp"

#include <act/rpc.hpp>
#include <act/rpc/jobs.hpp>

#include <deque>
#include <functional>
#include <optional>
#include <thread>

namespace act::test {
namespace {

using namespace std::chrono_literals;

/// A consumer with one object, a connection to the provider, and an address of its own.
struct job_customer {
    job_customer(const initiator& loop, const endpoint& provider, const registry_options& keys = {},
                 const endpoint& local = "127.0.0.1:0")
        : consumer{loop, keys},
          client{loop, provider},
          server{loop},
          address{server.listen(local)},
          object{consumer.add<std::string>("results", [this](reference_event<std::string> done) {
              results.push_back(std::move(done));
          })}
    {
        consumer.receive_on(client);
        consumer.receive_on(server);
        consumer.references().set_address(address.to_string());
        server.on_open([this](const rpc::peer&) { ++dialled; });
    }

    std::vector<reference_event<std::string>> results;
    int dialled = 0;
    rpc::job_consumer consumer;
    rpc::client client;
    rpc::server server;
    endpoint address;
    registration object;
};

struct jobs_fixture : loop_fixture {
    explicit jobs_fixture(const rpc::job_options& chosen = {.first_backoff = 1ms,
                                                            .last_backoff = 10ms})
    {
        provider.emplace(
            loop, server,
            [this](const reference& job, act::error reason) {
                undelivered.emplace_back(job.cookie(), reason);
                after_report();
            },
            chosen);
        provider->bind("hold", [this](ticket<std::string> work, const std::string& input) {
            if (input == "throw") {
                throw std::runtime_error{"out of paper"};
            }
            held.push_back(std::move(work));
        });
    }

    act::error submit(job_customer& from, const reference& reply_to, std::string input = {},
                      std::string_view method = "hold")
    {
        const recorder<void> queued;
        from.consumer.async_submit(from.client, method, reply_to, std::tuple{std::move(input)},
                                   loop.by_index(queued));
        run_until([&] { return queued.size() != 0; });
        return queued.only().error;
    }

    static reference issue(job_customer& from, std::string cookie, timeout expiry = {})
    {
        return from.consumer.references().issue("results", std::move(cookie), {.timeout = expiry});
    }

    void queue(job_customer& from, const std::string& cookie)
    {
        REQUIRE(submit(from, issue(from, cookie)) == act::error{});
    }

    void finish(std::size_t job, std::string result)
    {
        std::move(held.at(job)).complete(std::move(result));
    }

    void settle(const job_customer& customer, std::size_t results)
    {
        run_until([&] { return customer.results.size() == results && provider->size() == 0; });
    }

    void await_disconnection()
    {
        run_until([&] { return server.connections() == 0; });
    }

    std::deque<ticket<std::string>> held;
    std::vector<std::pair<std::string, act::error>> undelivered;
    std::function<void()> after_report = [] {};
    rpc::server server{loop, {.channel = {.max_message = 65'536}}};
    endpoint address = server.listen("127.0.0.1:0");
    std::optional<rpc::job_provider> provider;
};

TEST_CASE_METHOD(jobs_fixture, "jobs: a submission that is refused ends its reference")
{
    job_customer customer{loop, address};
    const recorder<void> queued;
    customer.consumer.async_submit(customer.client, "hold", issue(customer, "1"), std::tuple{""},
                                   loop.by_index(queued, {.parent = token::from_bits(1)}));
    settle(customer, 1);
    CHECK(customer.results[0].error == errc::cancelled);
}

TEST_CASE_METHOD(jobs_fixture, "jobs: a lazy submission may outlive its consumer, or die elsewhere")
{
    auto customer = std::make_unique<job_customer>(loop, address);
    const auto lazily = [&] {
        const reference reply_to = issue(*customer, "1");
        return customer->consumer.async_submit(customer->client, "hold", reply_to, std::tuple{1},
                                               deferred);
    };
    std::jthread{[dropped = lazily()] {}}.join();
    settle(*customer, 1);
    CHECK(customer->results[0].error == errc::cancelled);

    auto late = lazily();
    customer.reset();
    std::error_code outcome;
    std::move(late)([&](std::error_code error) { outcome = error; });
    run_until([&] { return static_cast<bool>(outcome); });
    CHECK(outcome == errc::cancelled);
}

TEST_CASE_METHOD(jobs_fixture, "jobs: a result that is nested too deeply is that job's error")
{
    provider->bind("nest", [](ticket<rpc::value> work, const std::string& /*input*/) {
        std::move(work).complete(rpc::value::parse(std::string(127, '\x91') + '\x01'));
    });
    job_customer customer{loop, address};
    REQUIRE(submit(customer, issue(customer, "1"), {}, "nest") == act::error{});
    settle(customer, 1);
    CHECK(customer.results[0].error == errc::too_deep);
    CHECK(customer.client.is_connected());
}

TEST_CASE_METHOD(jobs_fixture, "jobs: each result reaches its own consumer, in any order")
{
    job_customer first{loop, address};
    job_customer second{loop, address};
    const std::string binary{"7\0\xff", 3};
    queue(first, binary);
    queue(second, binary);
    queue(first, "8");
    CHECK(provider->size() == 3);
    CHECK(first.results.empty());

    finish(2, "c");
    run_until([&] { return first.results.size() == 1; });
    std::thread{[&] { finish(1, "b"); }}.join();
    finish(0, "a");
    settle(first, 2);
    settle(second, 1);
    CHECK((first.results[0].cookie == "8" && first.results[0].value == "c"));
    CHECK((first.results[1].cookie == binary && first.results[1].value == "a"));
    CHECK((second.results[0].cookie == binary && second.results[0].value == "b"));
    CHECK(first.dialled + second.dialled == 0);
    CHECK(undelivered.empty());
}

TEST_CASE_METHOD(jobs_fixture, "jobs: a consumer that takes no annex still hears of the error")
{
    job_customer customer{loop, address};
    rpc::client older{loop, address};
    std::string told;
    older.bind("job.failed", [&](std::string_view /*reference*/, int /*kind*/, std::string text) {
        told = std::move(text);
    });
    customer.consumer.async_submit(older, "hold", issue(customer, "1"), std::tuple{""},
                                   loop.by_index(recorder<void>{}));
    run_until([&] { return !held.empty(); });
    std::move(held.at(0))
        .fail(rpc::with_details(explain(errc::not_found, "no tray"), rpc::value::of(2)));
    run_until([&] { return provider->size() == 0; });
    CHECK(told == "no tray");
    CHECK(undelivered.empty());
}

TEST_CASE_METHOD(jobs_fixture, "jobs: a job that goes wrong tells its consumer why")
{
    job_customer customer{loop, address};
    errc expected = errc::failed;
    SECTION("it throws")
    {
        std::optional<rpc::exception_report> report;
        server.on_exception([&](const rpc::exception_report& made) { report = made; });
        REQUIRE(!submit(customer, issue(customer, "1"), "throw"));
        settle(customer, 1);
        REQUIRE(report);
        CHECK(report->method == "hold");
        CHECK(report->error.message() == "out of paper");
        CHECK(customer.results[0].error.message() == "internal error " + report->id);
    }
    SECTION("it fails with details")
    {
        queue(customer, "1");
        expected = errc::not_found;
        std::move(held.at(0)).fail(rpc::with_details(expected, rpc::value::of("tray 2")));
        settle(customer, 1);
        CHECK(rpc::details_of(customer.results[0].error).as<std::string>() == "tray 2");
    }
    SECTION("it drops its ticket")
    {
        queue(customer, "1");
        held.clear();
        expected = errc::abandoned;
    }
    SECTION("its result is too large to send")
    {
        queue(customer, "1");
        finish(0, std::string(100'000, 'x'));
        expected = errc::too_large;
    }
    SECTION("its result is of another type")
    {
        provider->bind("nothing",
                       [](ticket<void> work, const std::string&) { std::move(work).complete(); });
        REQUIRE(!submit(customer, issue(customer, "1"), "", "nothing"));
        expected = errc::bad_result;
    }
    settle(customer, 1);
    CHECK(customer.results[0].error == expected);
    CHECK(undelivered.size() == (expected == errc::bad_result ? 1U : 0U));
}

TEST_CASE("jobs: a full queue answers not queued")
{
    jobs_fixture f{{.max_jobs = 1}};
    job_customer customer{f.loop, f.address};
    f.queue(customer, "1");
    const act::error refusal = f.submit(customer, jobs_fixture::issue(customer, "2"));
    CHECK(refusal == errc::overloaded);
    CHECK(refusal.message() == "not queued: the queue is full");
    f.finish(0, "a");
    f.settle(customer, 2);
    CHECK((customer.results[0].cookie == "2" && customer.results[0].error == errc::overloaded));
    f.queue(customer, "3");
}

TEST_CASE_METHOD(jobs_fixture, "jobs: a bad or expired reference is not queued")
{
    job_customer customer{loop, address};
    CHECK(submit(customer, reference{}) == errc::bad_reference);
    const reference brief = issue(customer, "1", 1ms);
    run_until([&] { return brief.expiry() < std::chrono::system_clock::now(); });
    CHECK(submit(customer, brief) == errc::expired);
    CHECK(held.empty());
}

TEST_CASE_METHOD(jobs_fixture, "jobs: a duplicate is acknowledged and dropped")
{
    job_customer customer{loop, address};
    const reference twice = issue(customer, "1");
    REQUIRE(!submit(customer, twice));
    REQUIRE(!submit(customer, twice));
    finish(0, "a");
    finish(1, "b");
    settle(customer, 1);
    CHECK(customer.results[0].value == "a");
    CHECK(undelivered.empty());
}

TEST_CASE_METHOD(jobs_fixture, "jobs: only an allowed address is dialled, and only once")
{
    job_customer allowed{loop, address};
    job_customer other{loop, address};
    provider->allow(allowed.address);
    queue(allowed, "1");
    queue(allowed, "2");
    queue(other, "3");
    allowed.client.close();
    other.client.close();
    await_disconnection();
    for (std::size_t job = 0; job < 3; ++job) {
        finish(job, "a");
    }
    settle(allowed, 2);
    CHECK(allowed.dialled == 1);
    CHECK(other.dialled == 0);
    REQUIRE(undelivered.size() == 1);
    CHECK((undelivered[0].first == "3" && undelivered[0].second == errc::disconnected));
}

TEST_CASE_METHOD(jobs_fixture, "jobs: delivery is retried until a consumer with the key is back")
{
    const std::string key = registry::make_key();
    std::optional<job_customer> customer{std::in_place, loop, address,
                                         registry_options{.keys = {key}}};
    const endpoint home = customer->address;
    provider->allow(home);
    queue(*customer, "1");
    customer.reset();
    await_disconnection();
    finish(0, "a");
    const std::uint64_t before = loop.stats().started;
    run_until([&] { return loop.stats().started >= before + 4; });
    REQUIRE(provider->size() == 1);

    SECTION("the key has been rotated, and still verifies")
    {
        customer.emplace(loop, address, registry_options{.keys = {registry::make_key(), key}},
                         home);
        settle(*customer, 1);
        const auto& done = customer->results[0];
        CHECK((done.cookie == "1" && done.value == "a" && done.maybe_replayed));
        CHECK(undelivered.empty());
    }
    SECTION("the key is lost")
    {
        customer.emplace(loop, address, registry_options{}, home);
        settle(*customer, 0);
        REQUIRE(undelivered.size() == 1);
        CHECK(undelivered[0].second == errc::bad_reference);
    }
}

TEST_CASE("jobs: work and delivery both end at the deadline")
{
    jobs_fixture f{{.max_lifetime = 200ms}};
    job_customer customer{f.loop, f.address};
    f.queue(customer, "1");
    f.queue(customer, "2");
    customer.object.reset(); // Every attempt now meets `unknown_object`.
    f.finish(1, "b");
    f.settle(customer, 0);
    CHECK(f.held[0].stop_reason() == errc::timed_out);
    CHECK(f.undelivered.size() == 2);
}

TEST_CASE_METHOD(jobs_fixture, "jobs: a job ends on both sides when its reference expires")
{
    job_customer customer{loop, address};
    REQUIRE(!submit(customer, issue(customer, "1", 1s)));
    settle(customer, 1);
    CHECK(customer.results[0].error == errc::timed_out);
    CHECK(held[0].stop_reason() == errc::timed_out);
    CHECK(undelivered.size() == 1);
}

TEST_CASE_METHOD(jobs_fixture, "jobs: a drain finishes or reports every job")
{
    job_customer customer{loop, address};
    queue(customer, "1");
    queue(customer, "2");
    const recorder<void> drained;
    provider->async_drain(timeout::never(), loop.by_index(drained));
    CHECK(submit(customer, issue(customer, "3")) == errc::shut_down);
    finish(0, "a");
    run_until([&] { return customer.results.size() == 2; });
    CHECK(customer.results[1].value == "a");
    CHECK(drained.size() == 0);

    provider->async_drain(0s, loop.by_index(drained));
    run_until([&] { return drained.size() == 2; });
    settle(customer, 3);
    CHECK((customer.results[2].cookie == "2" && customer.results[2].error == errc::shut_down));
    CHECK(undelivered.empty());
}

TEST_CASE_METHOD(jobs_fixture, "jobs: a cancelled drain cancels the work that is left")
{
    job_customer customer{loop, address};
    queue(customer, "1");
    const recorder<void> drained;
    loop.cancel(provider->async_drain(timeout::never(), loop.by_index(drained)));
    settle(customer, 1);
    CHECK(drained.only().error == errc::cancelled);
    CHECK(customer.results[0].error == errc::shut_down);
}

TEST_CASE_METHOD(jobs_fixture, "jobs: an abrupt end reports every job to the owner")
{
    job_customer customer{loop, address};
    queue(customer, "1");
    queue(customer, "2");
    SECTION("the provider is destroyed")
    {
        finish(1, "b");
        provider.reset();
        CHECK(undelivered.size() == 2);
        CHECK(submit(customer, issue(customer, "3")) == errc::shut_down);
    }
    SECTION("the hook destroys the provider")
    {
        after_report = [this] {
            if (undelivered.size() == 1) {
                provider.reset();
            }
        };
        customer.client.close();
        await_disconnection();
        finish(1, "b");
        run_until([&] { return !provider; });
    }
    SECTION("the loop shuts down")
    {
        loop.shutdown();
        run();
    }
    CHECK(undelivered.size() == 2);
    CHECK(held[0].stopped());
}

TEST_CASE_METHOD(loop_fixture, "jobs: a provider may outlive its server and its proactor")
{
    auto own = std::make_unique<proactor>(io);
    auto front = std::make_unique<rpc::server>(*own);
    std::vector<std::string> undelivered;
    auto provider =
        std::make_unique<rpc::job_provider>(*own, *front, [&](const reference& job, act::error) {
            undelivered.emplace_back(job.cookie());
        });
    std::vector<ticket<std::string>> held;
    const auto hold = [&](ticket<std::string> work) { held.push_back(std::move(work)); };
    provider->bind("hold", hold);
    job_customer customer{loop, front->listen("127.0.0.1:0")};
    for (const char* const cookie : {"done", "left"}) {
        customer.consumer.async_submit(customer.client, "hold",
                                       jobs_fixture::issue(customer, cookie), std::tuple{},
                                       loop.by_index(recorder<void>{}));
    }
    run_until([&] { return held.size() == 2; });
    std::move(held.front()).complete("result");
    run_until([&] { return provider->size() == 1; });

    front.reset();
    provider->bind("late", hold);
    own.reset();
    provider.reset();
    CHECK(undelivered == std::vector<std::string>{"left"});
}

} // namespace
} // namespace act::test
