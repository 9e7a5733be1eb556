// What a remote subscriber can take of an exporter's subscriptions, memory and pools.

#include "sim_fixture.hpp"

#include <act/rpc/topics.hpp>

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <tuple>

namespace act::test {
namespace {

constexpr std::size_t topic_memory = 16 << 20;
constexpr std::size_t frame_size = 100'000;

struct shared_exporter : sim_fixture {
    explicit shared_exporter(const export_options& allowed = {})
    {
        exported.add(frames, allowed);
        server.bind("look", [this](const rpc::request& call) { budget = call.source->budget(); });
    }

    /// Gives how many were published.
    std::size_t film(std::size_t count, std::size_t size = frame_size)
    {
        std::size_t published = 0;
        for (std::size_t each = 0; each < count; ++each) {
            if (loaned_buffer frame; !frames.try_loan(size, frame)) {
                published += frames.try_publish(std::move(frame)) ? 0U : 1U;
            }
            world.run_for(10ms);
        }
        return published;
    }

    std::shared_ptr<detail::memory_budget> budget;
    topic<buffer> frames = bus{}.open("frames", {.max_size = frame_size, .blocks = 2});
    rpc::server server{loop, {.max_memory = topic_memory}};
    sim::listener listening = net.listen("back:1", server);
    rpc::exported_topics exported{loop, server, {.max_subscriptions = 16}};
};

struct far_viewer {
    far_viewer(shared_exporter& test, const rpc::client& client,
               const subscriber_options& chosen = {})
        : frames{test.loop, rpc::remote_topics{client}, "frames", chosen},
          subscribed{frames.async_subscribe(test.loop.by_index(
              [this](const event<message<buffer>>& got) {
                  missed += got.value.missed;
                  error = got.error;
              },
              {.group = alive.emplace(test.loop)}))}
    {
        CHECK(!client.notify("look", std::tuple{}));
        test.world.run_for(100ms);
    }

    [[nodiscard]] std::uint64_t received() const { return frames.stats().received; }

    std::uint64_t missed = 0;
    act::error error;
    std::optional<group> alive;
    subscriber<buffer> frames;
    token subscribed;
};

} // namespace

TEST_CASE("one connection cannot take all of the subscriptions")
{
    shared_exporter test;
    const rpc::client greedy{test.loop, "back:1", test.from("greedy")};
    std::deque<far_viewer> many;
    for (int each = 0; each < 16; ++each) {
        many.emplace_back(test, greedy);
    }
    CHECK(test.frames.subscribers() == 14);
    CHECK(many.back().error == errc::overloaded);

    const rpc::client polite{test.loop, "back:1", test.from("polite")};
    CHECK(far_viewer{test, polite}.frames.is_ready());
    many.clear();
    CHECK(far_viewer{test, greedy}.frames.is_ready());
}

TEST_CASE("the room in a subscriber's queue counts against the budget")
{
    shared_exporter test;
    const rpc::client greedy{test.loop, "back:1", test.from("greedy")};
    std::deque<far_viewer> many;
    for (int each = 0; each < 8; ++each) {
        many.emplace_back(test, greedy, subscriber_options{.queue_size = 65'536});
    }
    CHECK(many.front().frames.is_ready());
    CHECK(many.back().error == errc::overloaded);
    CHECK(test.budget->used() < topic_memory / 2);
}

TEST_CASE("a paused subscriber sees a gap, and holds up neither a publisher nor a pool")
{
    shared_exporter test;
    const overflow policy =
        GENERATE(overflow::push_back, overflow::overwrite_oldest, overflow::refuse_newest);
    const rpc::client one{test.loop, "back:1", test.from("paused")};
    const rpc::client other{test.loop, "back:1", test.from("healthy")};
    const far_viewer paused{test, one, {.when_full = policy}};
    const far_viewer healthy{test, other, {.queue_size = 1}};
    test.net.partition("paused", "back");

    CHECK(test.film(300) == 300);
    CHECK(healthy.received() == 300);
    CHECK(test.budget->used() > topic_memory / 8);
    CHECK(test.budget->used() < topic_memory / 2);

    test.net.heal();
    test.frames.close();
    test.world.run_for(5s);
    CHECK(!paused.error);
    CHECK(paused.missed > 200);
    CHECK(paused.received() + paused.missed == 300);
    CHECK(test.budget->used() < topic_memory / 8);
}

TEST_CASE("a paused subscription leaves room to another on its connection")
{
    shared_exporter test;
    const rpc::client client{test.loop, "back:1", test.from("front")};
    const far_viewer paused{test, client, {.queue_size = 1}};
    const far_viewer healthy{test, client};
    test.loop.pause(paused.subscribed);
    CHECK(test.film(300) == 300);
    CHECK(healthy.received() == 300);
}

TEST_CASE("a subscriber that is briefly behind loses nothing")
{
    shared_exporter test;
    const rpc::client client{test.loop, "back:1", test.from("front")};
    const far_viewer viewer{test, client, {.queue_size = 1}};
    test.net.partition("front", "back");
    CHECK(test.film(500, 5000) == 500);
    test.net.heal();
    test.world.run_for(5s);
    CHECK(viewer.received() == 500);
}

TEST_CASE("a subscriber that may push back loses nothing, and stays within its share")
{
    shared_exporter test{{.allow_push_back = true}};
    const rpc::client client{test.loop, "back:1", test.from("front")};
    const far_viewer viewer{test, client};
    test.net.partition("front", "back");
    const std::size_t published = test.film(300);
    CHECK(published * frame_size < topic_memory / 2);
    test.net.heal();
    test.world.run_for(5s);
    CHECK(test.film(1) == 1);
    CHECK(viewer.received() == published + 1);
}

} // namespace act::test
