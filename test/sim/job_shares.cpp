// What one consumer can take of a provider's jobs and memory.

#include "sim_fixture.hpp"

#include <act/rpc/jobs.hpp>

#include <algorithm>
#include <deque>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

namespace act::test {
namespace {

constexpr std::size_t job_memory = 16 << 20;

struct shared_provider : sim_fixture {
    explicit shared_provider(std::size_t max_jobs = 65'536)
        : provider{loop,
                   server,
                   [this](const reference&, act::error why) { undelivered.push_back(why); },
                   {.max_jobs = max_jobs}}
    {
        provider.bind("hold", [this](ticket<std::string> work, const rpc::request& call,
                                     const std::string& /*input*/) {
            CHECK(call.method == "hold");
            budget = call.source->budget();
            held.push_back(std::move(work));
        });
    }

    std::shared_ptr<detail::memory_budget> budget;
    std::deque<ticket<std::string>> held;
    std::vector<act::error> undelivered;
    rpc::server server{loop, {.max_memory = job_memory}};
    sim::listener listening = net.listen("back:1", server);
    rpc::job_provider provider;
};

struct sharing_consumer {
    sharing_consumer(shared_provider& of, const std::string& host, std::string address = {},
                     bool is_paused = false)
        : test{of},
          client{of.loop, "back:1", of.from(host)},
          consumer{of.loop, {.address = std::move(address)}},
          object{consumer.add<std::string>("results", [this](reference_event<std::string> done) {
              outcomes.push_back(done.error);
          })}
    {
        if (is_paused) {
            client.bind_any(
                [this](ticket<void> answer) { unanswered.push_back(std::move(answer)); });
        } else {
            resume();
        }
    }

    void resume()
    {
        consumer.receive_on(client);
        unanswered.clear();
    }

    /// Gives how many were queued.
    std::size_t submit(std::size_t jobs, std::string_view method = "hold", std::size_t size = 0)
    {
        const recorder<void> answers;
        for (std::size_t each = 0; each < jobs; ++each) {
            consumer.async_submit(client, method, consumer.references().issue("results", ""),
                                  std::tuple{std::string(size, 'x')}, test.loop.by_index(answers));
        }
        test.world.run_for(2s);
        return static_cast<std::size_t>(std::ranges::count_if(
            answers.events(), [](const event<void>& answer) { return !answer.error; }));
    }

    [[nodiscard]] std::size_t count(const act::error& wanted) const
    {
        return static_cast<std::size_t>(std::ranges::count_if(
            outcomes, [&](const act::error& each) { return kind_of(each) == kind_of(wanted); }));
    }

    shared_provider& test;
    std::vector<act::error> outcomes;
    std::vector<ticket<void>> unanswered;
    rpc::client client;
    rpc::job_consumer consumer;
    registration object;
};

} // namespace

TEST_CASE("a consumer that is alone gets most of the jobs, and leaves some to others")
{
    shared_provider test{800};
    sharing_consumer greedy{test, "greedy"};
    CHECK(greedy.submit(1000) == 700);
    CHECK(greedy.count(errc::overloaded) == 300);
    for (int each = 0; each < 10; ++each) {
        CHECK(sharing_consumer{test, "other", {}}.submit(3) == 3);
    }
    CHECK(test.undelivered.empty());
}

TEST_CASE("a consumer gets no new share by reconnecting or restarting")
{
    shared_provider test{64};
    test.provider.allow("greedy:1");
    const bool is_reachable = GENERATE(true, false);
    for (int life = 0; life < 40; ++life) {
        sharing_consumer{test, "greedy", is_reachable ? "greedy:1" : ""}.submit(64);
    }
    sharing_consumer polite{test, "polite"};
    CHECK(polite.submit(1) == 1);

    // Only a job whose result had nowhere to go made way, and each of those was reported.
    CHECK(test.undelivered.empty() == is_reachable);
    CHECK(test.held.size() == test.provider.size() + test.undelivered.size());
    CHECK(std::ranges::count_if(test.held, &ticket<std::string>::stopped) ==
          std::ssize(test.undelivered));
    std::move(test.held.back()).complete("done");
    test.world.run_for(1s);
    CHECK(polite.count({}) == 1);
}

TEST_CASE("a consumer gets no new share by making up addresses")
{
    shared_provider test{8};
    sharing_consumer greedy{test, "greedy"};
    for (int port = 1; port <= 8; ++port) {
        greedy.consumer.references().set_address(fmt::format("greedy:{}", port));
        CHECK(greedy.submit(1) == (port <= 7 ? 1U : 0U));
    }
}

TEST_CASE("the arguments of jobs count against the budget")
{
    shared_provider test;
    sharing_consumer greedy{test, "greedy"};
    const std::size_t queued = greedy.submit(100, "hold", 200'000);
    CHECK(queued * 200'000 > job_memory / 4);
    CHECK(queued * 200'000 < job_memory / 2);
    CHECK(greedy.count(errc::overloaded) == 100 - queued);
    CHECK(test.budget->used() >= queued * 200'000);
    CHECK(sharing_consumer{test, "polite"}.submit(2, "hold", 200'000) == 2);

    test.held.clear();
    test.world.run_for(5s);
    CHECK(test.budget->used() < job_memory / 16);
}

TEST_CASE("the jobs of a paused consumer wait until it takes its results")
{
    shared_provider test;
    std::size_t computed = 0;
    test.provider.bind("make", [&](ticket<std::string> work, const std::string& /*input*/) {
        ++computed;
        std::move(work).complete(std::string(200'000, 'x'));
    });
    sharing_consumer paused{test, "paused", {}, /*is_paused=*/true};
    const std::size_t queued = paused.submit(200, "make");
    CHECK(computed < queued);
    CHECK(computed * 200'000 < job_memory / 4);
    CHECK(paused.submit(1) == 0);

    sharing_consumer healthy{test, "healthy"};
    for (int round = 0; round < 4; ++round) {
        CHECK(healthy.submit(5, "make") == 5);
    }
    CHECK(healthy.count({}) == 20);

    const bool is_drained = GENERATE(false, true);
    const recorder<void> drained;
    if (is_drained) {
        test.provider.async_drain(0s, test.loop.by_index(drained));
        test.world.run_for(1s);
    }
    paused.resume();
    test.world.run_for(10s);
    CHECK(paused.count({}) == computed - 20);
    CHECK(paused.count({}) + paused.count(errc::shut_down) == queued);
    CHECK((paused.count(errc::shut_down) != 0) == is_drained);
    CHECK(drained.size() == (is_drained ? 1U : 0U));
    CHECK(test.undelivered.empty());
}

TEST_CASE("a result for which there is no room becomes its job's error")
{
    shared_provider test;
    sharing_consumer paused{test, "paused"};
    REQUIRE(paused.submit(200) == 200);
    test.net.partition("paused", "back");
    for (ticket<std::string>& work : test.held) {
        std::move(work).complete(std::string(200'000, 'x'));
        test.world.run_for(1ms);
    }
    CHECK(test.budget->used() < job_memory * 3 / 4);
    CHECK(sharing_consumer{test, "polite"}.submit(1, "hold", 200'000) == 1);

    test.net.heal();
    test.world.run_for(10s);
    CHECK(paused.count({}) >= 10);
    CHECK(paused.count({}) + paused.count(errc::too_large) == 200);
}

} // namespace act::test
