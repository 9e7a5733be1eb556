#include "../topic/listener.hpp"
#include "bare_peer.hpp"
#include "nats/gap_finder.hpp"

#include <algorithm>

namespace act::test {
namespace {

using namespace std::chrono_literals;

struct nats_topic_fixture : calling_fixture {
    template <class T = int>
    topic_listener<T> listen(const subscriber_options& chosen = {},
                             const std::string& name = "numbers")
    {
        topic_listener<T> listener{loop, remote, name, chosen, {.group = listeners}};
        run_until([&] { return listener.is_ready() || listener.has_ended(); });
        return listener;
    }

    nats_server node;
    nats::broker broker{node.url(), {.peer_timeout = timeout::never(), .max_unread = 1 << 20}};
    nats::remote_topics remote{broker, "site"};
    std::vector<act::error> errors;
    nats::exported_topics exported{
        loop, broker, "site",
        [this](const std::string&, act::error error) { errors.push_back(error); }};
    act::bus bus;
    topic<int> numbers = bus.open<int>("numbers");
    group listeners{loop};
};

TEST_CASE_METHOD(nats_topic_fixture, "nats: a topic reaches each subscriber once, and ends")
{
    const auto first = listen({.queue_size = 2});
    const auto second = listen();
    bare_peer plain{*this, node, "site.numbers"};
    exported.add(numbers);
    publish_range(numbers, 1, 1000);
    numbers.close();
    run();

    numbers_and_gaps all;
    for (int number = 1; number <= 1000; ++number) {
        all.emplace_back(number, 0);
    }
    CHECK(first.numbers() == all);
    CHECK(second.numbers() == all);
    CHECK(!first.end().error);
    CHECK(plain.receive().data == packed(1));
    CHECK(errors.empty());
}

TEST_CASE_METHOD(nats_topic_fixture, "nats: a subscriber's policy and time to live apply")
{
    const auto newest = listen({.queue_size = 1, .when_full = overflow::overwrite_oldest});
    const auto fresh = listen({.time_to_live = 1h});
    loop.pause(newest.token);
    bare_peer plain{*this, node, "unused"};
    plain.send({"site.numbers", packed(1), "", {{"Act-Published", "1"}}});
    plain.send({"site.numbers", packed(2)});
    run_until([&] { return newest.stats().overwritten == 1 && fresh.seen.size() == 1; });
    loop.resume(newest.token);
    run_until([&] { return newest.seen.size() == 1; });
    CHECK(newest.numbers() == numbers_and_gaps{{2, 1}});
    CHECK(fresh.numbers() == numbers_and_gaps{{2, 1}});
    CHECK(fresh.stats().expired == 1);
}

TEST_CASE_METHOD(nats_topic_fixture, "nats: publishers share a subject, which ends with the last")
{
    const auto listener = listen();
    const topic<int> others = act::bus{}.open<int>("numbers");
    exported.add(numbers);
    exported.add(others);
    publish_range(numbers, 1, 2);
    run_until([&] { return listener.seen.size() == 2; });
    publish_range(others, 3, 3);
    run_until([&] { return listener.seen.size() == 3; });
    numbers.close();
    let_pass(20ms);
    publish_range(others, 4, 4);
    others.close();
    run();
    CHECK(listener.numbers() == numbers_and_gaps{{1, 0}, {2, 0}, {3, 0}, {4, 0}});
}

TEST_CASE_METHOD(nats_topic_fixture, "nats: a message that cannot be sent or read is a gap")
{
    const auto listener = listen<std::string>({}, "words");
    const auto words = bus.open<std::string>("words");
    exported.add(words);
    bare_peer plain{*this, node, "unused"};
    plain.send({"site.words", "\xc1"});
    plain.send({"site.words", packed(1)});
    for (const std::size_t size : {1U, (1U << 20) - 10, 2U}) {
        REQUIRE(!words.try_publish(std::string(size, 'x')));
    }
    run_until([&] { return listener.seen.size() == 2; });
    CHECK(listener.seen.events()[0].value.missed == 2);
    CHECK(listener.seen.events()[1].value.missed == 1);
    REQUIRE(errors.size() == 1);
    CHECK(errors[0] == errc::too_large);
}

TEST_CASE_METHOD(nats_topic_fixture, "nats: a buffer arrives as a copy, if its pool is as expected")
{
    const auto any_pool = listen<buffer>({}, "frames");
    const auto other_pool = listen<buffer>({.buffers = {8, 1}}, "frames");
    const topic<buffer> frames = bus.open("frames", {.max_size = 16, .blocks = 2});
    exported.add(frames);
    loaned_buffer frame;
    REQUIRE(!frames.try_loan(5, frame));
    std::ranges::fill(frame.bytes(), std::byte{7});
    const act::error refusal = frames.try_publish(std::move(frame));
    REQUIRE(!refusal);
    frames.close();
    run();
    REQUIRE(any_pool.seen.size() == 2);
    CHECK(std::ranges::count(any_pool.seen.events()[0].value.data.bytes(), std::byte{7}) == 5);
    check_error(other_pool.end().error, errc::bad_arguments, "2 blocks of 16 bytes");
}

TEST_CASE_METHOD(nats_topic_fixture, "nats: a wrong type or name ends a subscription")
{
    const auto mistaken = listen<std::string>();
    exported.add(numbers);
    publish_range(numbers, 1, 1);
    run_until([&] { return mistaken.has_ended(); });
    check_error(mistaken.end().error, errc::bad_arguments, "carries int");
    check_error(listen({}, "a b").end().error, errc::bad_arguments, "space");
    CHECK_THROWS_WITH(exported.add(bus.open<int>(">")), contains("wildcard"));
}

TEST_CASE_METHOD(nats_topic_fixture, "nats: a slow subscriber's losses add up exactly")
{
    const auto slow = listen({.queue_size = 4});
    loop.pause(slow.token);
    const nats::remote_topics roomy{nats::broker{node.url()}, "site"};
    const topic_listener<int> quick{loop, roomy, "numbers", {}, {.group = listeners}};
    run_until([&] { return quick.is_ready(); });
    constexpr int count = 20'000;
    exported.add(numbers, {.queue_size = count});
    publish_range(numbers, 0, count - 1);
    run_until([&] { return quick.stats().received == count; });
    loop.resume(slow.token);
    run_until([&] { return slow.stats().received + slow.stats().lost == count; });
    publish_range(numbers, count, count);
    numbers.close();
    run();

    CHECK(slow.stats().lost > 0);
    std::uint64_t expected = 0;
    for (const auto& [number, gap] : slow.numbers()) {
        REQUIRE(std::cmp_equal(number, expected + gap));
        expected += gap + 1;
    }
    CHECK(expected == count + 1);
}

TEST_CASE_METHOD(nats_topic_fixture,
                 "nats: an outage is a gap, counted where messages are numbered")
{
    const auto numbered = listen();
    const auto unnumbered = listen({}, "plain");
    exported.add(numbers);
    publish_range(numbers, 1, 1);
    run_until([&] { return numbered.seen.size() == 1; });
    node.kill();
    run_until([&] { return errors.size() == 1; });
    publish_range(numbers, 2, 4);
    run_until([&] { return errors.size() == 2; });
    CHECK(errors[1] == errc::disconnected);
    CHECK(listen().end().error == errc::disconnected);

    const child_process restarted = node.successor();
    run_until([&] { return broker.is_connected(); });
    publish_range(numbers, 5, 5);
    run_until([&] { return numbered.seen.size() == 2; });
    CHECK(numbered.numbers() == numbers_and_gaps{{1, 0}, {5, 3}});
    bare_peer{*this, node, "unused"}.send({"site.plain", packed(9)});
    run_until([&] { return unnumbered.seen.size() == 1; });
    CHECK(unnumbered.numbers() == numbers_and_gaps{{9, 1}});
}

TEST_CASE_METHOD(nats_topic_fixture, "nats: a paused broker pushes back on publishers if it may")
{
    const auto words = bus.open<std::string>("words");
    exported.add(words, {.queue_size = 2}, {.allow_push_back = true});
    run_until([&] { return broker.is_connected(); });
    node.pause();
    int accepted = 0;
    for (int each = 0; each < 200; ++each) {
        accepted += words.try_publish(std::string(500'000, 'x')) ? 0 : 1;
        io.restart();
        io.poll();
    }
    CHECK(accepted < 100);
    node.resume();
    words.close();
    run();
    CHECK(errors.empty());
}

TEST_CASE_METHOD(nats_topic_fixture, "nats: a paused broker holds up no publisher and no pool")
{
    const nats::remote_topics roomy{nats::broker{node.url()}, "site"};
    const topic_listener<buffer> far{loop, roomy, "frames", {}, {.group = listeners}};
    const topic<buffer> frames = bus.open("frames", {.max_size = 10'000, .blocks = 2});
    exported.add(frames, {.queue_size = 2});
    run_until([&] { return far.is_ready() && broker.is_connected(); });
    node.pause();
    constexpr std::uint64_t count = 2000;
    std::uint64_t accepted = 0;
    for (std::uint64_t each = 0; each < count; ++each) {
        if (loaned_buffer frame; !frames.try_loan(10'000, frame)) {
            std::ranges::fill(frame.bytes(), std::byte{});
            accepted += frames.try_publish(std::move(frame)) ? 0U : 1U;
        }
        io.restart();
        io.poll();
    }
    CHECK(accepted == count);
    node.resume();
    frames.close();
    run_until([&] { return far.has_ended(); });
    CHECK(far.stats().lost > 0);
    CHECK(far.stats().received + far.stats().lost == count);
}

TEST_CASE_METHOD(nats_topic_fixture,
                 "nats: an export's first messages are missed by those who were there")
{
    const auto early = listen<std::string>({}, "words");
    const auto words = bus.open<std::string>("words");
    exported.add(words);
    REQUIRE(!words.try_publish(std::string(1U << 20, 'x')));
    run_until([&] { return errors.size() == 1; });
    const auto late = listen<std::string>({}, "words");
    REQUIRE(!words.try_publish("second"));
    run_until([&] { return early.seen.size() == 1 && late.seen.size() == 1; });
    CHECK(early.seen.events()[0].value.missed == 1);
    CHECK(late.seen.events()[0].value.missed == 0);
}

TEST_CASE("nats: an export that starts in an outage is counted exactly")
{
    nats::detail::gap_finder gaps{100};
    CHECK(gaps.on_outage() == 1);
    CHECK(gaps.on_outage() == 0);
    CHECK(gaps.on_numbered("first", 101, 3) == 2);
    CHECK(gaps.on_outage() == 0);
    CHECK(gaps.on_numbered("second", 102, 5) == 5);
    CHECK(gaps.on_numbered("older", 99, 7) == 0);
}

TEST_CASE("nats: the gap before the largest number is told once")
{
    constexpr std::uint64_t largest = ~std::uint64_t{0};
    nats::detail::gap_finder gaps{100};
    CHECK(gaps.on_numbered("p", 101, 0) == 0);
    CHECK(gaps.on_numbered("p", 101, largest) == largest - 1);
    CHECK(gaps.on_numbered("p", 101, largest) == 0);
}

TEST_CASE_METHOD(nats_topic_fixture,
                 "nats: past max_unread an end gets through, and no drop hides a gap")
{
    const auto slow = listen({.queue_size = 1});
    bare_peer publisher{*this, node, "unused"};
    const auto numbered = [](int sequence) {
        return bare_message{"site.numbers",
                            packed(sequence),
                            "",
                            {{"Act-Publisher", "p"},
                             {"Act-Type", "int"},
                             {"Act-Sequence", std::to_string(sequence)}}};
    };
    publisher.send(numbered(0));
    run_until([&] { return slow.seen.size() == 1; });

    // The loop stands still, so all but the first few are dropped.
    const bool is_plain = GENERATE(false, true);
    for (int sequence = 1; sequence <= 10; ++sequence) {
        bare_message large = is_plain ? bare_message{"site.numbers"} : numbered(sequence);
        large.data = packed(std::string(600'000, 'x'));
        publisher.send(large);
    }
    if (is_plain) {
        std::this_thread::sleep_for(100ms);
        run_until([&] { return slow.stats().lost == 10; });
        publisher.send(numbered(4));
        run_until([&] { return slow.seen.size() == 2; });
        CHECK(slow.numbers() == numbers_and_gaps{{0, 0}, {4, 13}});
    } else {
        bare_message end = numbered(11);
        end.data.clear();
        end.headers["Act-End"] = "1";
        publisher.send(end);
        std::this_thread::sleep_for(100ms);
        run_until([&] { return slow.has_ended(); });
        CHECK(!slow.end().error);
        CHECK(slow.stats().lost == 10);
    }
}

} // namespace
} // namespace act::test
