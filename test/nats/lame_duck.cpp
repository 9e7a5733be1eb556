#include "../topic/listener.hpp"
#include "fixture.hpp"

#include <functional>
#include <set>

namespace act::test {
namespace {

using namespace std::chrono_literals;

/// Whether requests on each node reach a service on each other.
void wait_for_routes(calling_fixture& test, nats_cluster& nodes)
{
    for (std::size_t to = 0; to < 3; ++to) {
        rpc::server server{test.loop};
        server.bind("echo", [](int) {});
        const std::string subject = fmt::format("route.{}", test.loop.stats().started);
        const nats::service service{test.loop, nats::broker{nodes[to].url()}, server, subject};
        for (std::size_t from = 0; from < 3; ++from) {
            test.call_until_answered(
                nats::client{test.loop, nats::broker{nodes[from].url()}, subject});
        }
    }
}

TEST_CASE_METHOD(calling_fixture, "nats: a rolling restart of a cluster fails no call")
{
    nats_cluster nodes;
    wait_for_routes(*this, nodes);
    const nats::broker calling{nodes[0].url()};
    const nats::broker serving{nodes[1].url()};
    shop_replica shop{*this, serving};
    const nats::client client{loop, calling, "shop"};
    call_until_answered(client);

    // One call lasts through it all, and 32 short ones are in flight throughout.
    const recorder<rpc::value> lasting;
    start_call(client, "hold", args(), lasting, {.timeout = 1h});
    int started = 0;
    int ended = 0;
    std::vector<std::string> failures;
    bool goes_on = true;
    const std::function<void()> call_next = [&] {
        const auto on_end = [&](const event<void>& done) {
            ++ended;
            if (done.error) {
                failures.push_back(done.error.message());
            } else if (goes_on) {
                call_next();
            }
        };
        client.async_call<void>("note", std::tuple{started++, ""},
                                loop.by_index(on_end, {.timeout = 10s}));
    };
    for (int each = 0; each < 32; ++each) {
        call_next();
    }

    std::vector<std::unique_ptr<child_process>> restarted;
    for (std::size_t node = 0; node < 3; ++node) {
        const std::string url = nodes[node].url();
        nodes[node].enter_lame_duck_mode();
        run_until([&] { return calling.server() != url && serving.server() != url; });
        // It ends by itself once it has no clients.
        run_until([&] { return nodes[node].has_ended(); });
        restarted.emplace_back(new child_process{nodes[node].successor()});
        wait_for_routes(*this, nodes);
    }
    goes_on = false;
    std::move(shop.held.at(0)).complete(7);
    run_until([&] { return ended == started && lasting.size() == 1; });

    CAPTURE(failures);
    CHECK(failures.empty());
    CHECK(lasting.only().value.as<int>() == 7);
    CHECK(std::cmp_equal(shop.noted.size(), started));
    CHECK(std::set<int>{shop.noted.begin(), shop.noted.end()}.size() == shop.noted.size());
}

TEST_CASE_METHOD(calling_fixture, "nats: a subscription leaves a lame duck, and repeats no message")
{
    nats_cluster nodes;
    wait_for_routes(*this, nodes);
    const nats::broker moving{nodes[0].url()};
    group listeners{loop};
    const topic_listener<int> listener{
        loop, nats::remote_topics{moving, "site"}, "numbers", {}, {.group = listeners}};
    const topic<int> numbers = act::bus{}.open<int>("numbers");
    nats::exported_topics exported{loop, nats::broker{nodes[1].url()}, "site"};
    exported.add(numbers);
    int published = 0;
    const auto publish_until = [&](const std::function<bool()>& done) {
        run_until([&] {
            published += numbers.try_publish(published) ? 0 : 1;
            return done();
        });
    };
    publish_until([&] { return listener.seen.size() != 0; });
    nodes[0].enter_lame_duck_mode();
    publish_until([&] { return nodes[0].has_ended(); });
    publish_until(
        [&, last = published] { return listener.seen.events().back().value.data >= last; });

    const numbers_and_gaps seen = listener.numbers();
    for (std::size_t index = 1; index < seen.size(); ++index) {
        REQUIRE(std::cmp_equal(seen[index].first - seen[index - 1].first - 1, seen[index].second));
    }
}

TEST_CASE_METHOD(calling_fixture, "nats: an idle client leaves a lame duck before its next call")
{
    nats_cluster nodes;
    wait_for_routes(*this, nodes);
    const shop_replica shop{*this, nats::broker{nodes[1].url()}};
    const nats::broker idle{nodes[0].url()};
    const nats::client client{loop, idle, "shop"};
    call_until_answered(client);
    nodes[0].enter_lame_duck_mode();
    let_pass(1500ms);
    CHECK(idle.server() == nodes[0].url());
    CHECK(!call(client, "echo", args(1)).error);
    CHECK(idle.server() != nodes[0].url());
}

TEST_CASE_METHOD(shop_fixture, "nats: a lame duck with nowhere to go is used to the end")
{
    CHECK(!call(client, "echo", args(1)).error);
    node.enter_lame_duck_mode();
    run_until([&] {
        REQUIRE(!call(client, "echo", args(1)).error);
        return broker.last_error() == errc::disconnected;
    });
    CHECK(broker.server() == node.url());
}

} // namespace
} // namespace act::test
