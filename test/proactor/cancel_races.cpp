// Operations that consume something, cancelled at random moments.

#include "sockets.hpp"

#include <random>
#include <vector>

namespace act::test::cancel_races {
namespace {

struct race_fixture : loop_fixture {
    /// Calls `take(tag)` until it has given `count` values. Each is cancelled after a few steps of
    /// the loop, and `offer()` comes at random before or among those.
    template <class T, class Offer, class Take>
    std::vector<event_value<T>> take_despite_cancels(std::size_t count, Offer offer, Take take)
    {
        std::mt19937 random{1};
        std::vector<event_value<T>> taken;
        for (std::size_t offered = 0; taken.size() < count;) {
            const recorder<T> seen;
            const token taking = take(loop.by_index(seen));
            for (auto steps = random() % 5; steps > 0; --steps) {
                if (offered < count && random() % 4 == 0) {
                    offer();
                    ++offered;
                }
                io.restart();
                if (random() % 2 == 0) {
                    io.poll_one();
                }
            }
            loop.cancel(taking);
            run();
            if (seen.only().error) {
                REQUIRE(seen.only().error == errc::cancelled);
            } else {
                taken.push_back(std::move(seen.only().value));
            }
            REQUIRE(loop.stats().started < 100'000);
        }
        CHECK(loop.stats().cancelled > 0);
        return taken;
    }
};

} // namespace

TEST_CASE_METHOD(race_fixture, "pops that are cancelled at random lose no event")
{
    completion_queue<std::size_t> queue{loop};
    std::size_t next = 0;
    const auto popped = take_despite_cancels<queued_event<std::size_t>>(
        500, [&] { loop.initiate<std::size_t>(queue.tag()).complete(next++); },
        [&](auto tagged) { return queue.async_pop(std::move(tagged)); });
    for (std::size_t index = 0; index < popped.size(); ++index) {
        REQUIRE(popped[index].value == index);
    }
    CHECK_FALSE(queue.try_pop());
}

TEST_CASE_METHOD(race_fixture, "accepts that are cancelled at random lose no connection")
{
    tcp::acceptor listener = listen_on_loopback(io);
    std::vector<tcp::socket> clients;
    const auto accepted = take_despite_cancels<tcp::socket>(
        100, [&] { clients.emplace_back(io).connect(listener.local_endpoint()); },
        [&](auto tagged) { return listener.async_accept(std::move(tagged)); });
    for (std::size_t index = 0; index < accepted.size(); ++index) {
        REQUIRE(accepted[index]->remote_endpoint() == clients.at(index).local_endpoint());
    }
}

} // namespace act::test::cancel_races
