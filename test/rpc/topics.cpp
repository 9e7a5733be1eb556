#include "topic/listener.hpp"

#include <act/rpc.hpp>
#include <act/rpc/topics.hpp>

#include <thread>

/// Claims to be what it is not, as a program built from an older definition might.
template <>
std::string act::topic_type_name<bool>()
{
    return "int";
}

namespace act::test {
namespace {

struct remote_topic_fixture : topic_fixture {
    remote_topic_fixture() { exported->add(numbers, {.allow_push_back = true}); }

    std::optional<rpc::server> server{loop};
    std::optional<rpc::exported_topics> exported{
        std::in_place, loop, *server,
        rpc::export_limits{.max_subscriptions = 3, .max_queue_size = 2000}};
    rpc::client client{loop, server->listen("127.0.0.1:0")};
    rpc::remote_topics remote{client};
};

} // namespace

TEST_CASE_METHOD(remote_topic_fixture, "a remote subscriber pushes back and loses nothing")
{
    const topic_listener<int> far{loop, remote, "numbers", {.queue_size = 3}};
    CHECK(!far.is_ready());
    run_until([&] { return far.is_ready(); });
    loop.pause(far.token);
    numbers_and_gaps sent;
    for (int idle_rounds = 0; idle_rounds < 20 && sent.size() < 10'000; ++idle_rounds) {
        while (!numbers.try_publish(static_cast<int>(sent.size()))) {
            sent.emplace_back(static_cast<int>(sent.size()), 0);
            idle_rounds = 0;
        }
        io.run_one_for(std::chrono::milliseconds{1});
    }
    CHECK(sent.size() < 10'000);
    numbers.close();
    loop.resume(far.token);
    run_until([&] { return far.has_ended(); });
    CHECK(!far.end().error);
    CHECK((far.numbers() == sent));
}

TEST_CASE_METHOD(remote_topic_fixture, "drops on both sides of a connection show as gaps")
{
    const bool keeps_newest = GENERATE(true, false);
    const topic_listener<int> far{
        loop,
        remote,
        "numbers",
        {2, keeps_newest ? overflow::overwrite_oldest : overflow::refuse_newest}};
    run_until([&] { return far.is_ready(); });
    loop.pause(far.token);
    publish_range(numbers, 1, 2);
    io.poll(); // These two leave the exporter's queue.
    publish_range(numbers, 3, 7);
    numbers.close();
    run_until([&] { return !far.is_ready(); });
    loop.resume(far.token);
    run_until([&] { return far.has_ended(); });
    CHECK(far.numbers() ==
          (keeps_newest ? numbers_and_gaps{{6, 5}, {7, 0}} : numbers_and_gaps{{1, 0}, {2, 0}}));
    CHECK(far.end().value.missed == (keeps_newest ? 0U : 5U));
    CHECK(far.stats().lost == 3);
    CHECK(far.stats().dropped() == 5);
}

TEST_CASE_METHOD(remote_topic_fixture, "a remote message ages from its publication")
{
    const std::chrono::milliseconds life{400};
    const topic_listener<int> far{loop, remote, "numbers", {.time_to_live = life}};
    run_until([&] { return far.is_ready(); });
    loop.pause(far.token);
    publish_range(numbers, 1, 1);
    numbers.close();
    std::this_thread::sleep_for(life * 0.55);
    run_until([&] { return !far.is_ready(); });
    std::this_thread::sleep_for(life * 0.55);
    loop.resume(far.token);
    run_until([&] { return far.has_ended(); });
    CHECK(far.seen.only().value.missed == 1);
    CHECK(far.stats().dropped() == 1);
}

TEST_CASE_METHOD(remote_topic_fixture, "a buffer crosses a connection, and its block comes back")
{
    const auto frames = bus.open("frames", {.max_size = 100'000, .blocks = 1});
    exported->add(frames);
    const topic_listener<buffer> far{loop, remote, "frames", {.buffers = {100'000, 1}}};
    run_until([&] { return far.is_ready(); });
    for (const std::size_t size : {0U, 100'000U}) {
        loaned_buffer loaned;
        REQUIRE(!frames.try_loan(size, loaned));
        std::ranges::fill(loaned.bytes(), std::byte{9});
        REQUIRE(!frames.try_publish(std::exchange(loaned, {})));
        run_until([&] { return far.seen.size() == 1; });
        CHECK(std::ranges::equal(far.seen.only().value.data.bytes(),
                                 std::vector(size, std::byte{9})));
        far.seen.events().clear();
    }
    loop.cancel(far.token);
    run_until([&] { return frames.subscribers() == 0; });
}

TEST_CASE_METHOD(remote_topic_fixture, "destroying exported topics ends their subscriptions")
{
    const topic_listener<int> far{loop, remote, "numbers"};
    run_until([&] { return far.is_ready(); });
    if (GENERATE(false, true)) { // The export is then held up by its subscriber.
        loop.pause(far.token);
        while (!numbers.try_publish(0)) {
            io.poll();
        }
    }
    exported.reset();
    run_until([&] { return numbers.subscribers() == 0; });
    loop.resume(far.token);
    run_until([&] { return far.has_ended(); });
    CHECK(far.end().error == errc::shut_down);

    const topic_listener<int> late{loop, remote, "numbers"};
    run_until([&] { return late.has_ended(); });
    CHECK(late.end().error == errc::shut_down);
}

TEST_CASE_METHOD(remote_topic_fixture, "a remote subscription says why it ended")
{
    const auto error_of = [this](const auto& far) {
        run_until([&] { return far.has_ended() && numbers.subscribers() == 0; });
        return far.end().error;
    };
    CHECK(error_of(topic_listener<int>{loop, remote, "private"}) == errc::unknown_object);
    CHECK(error_of(topic_listener<buffer>{loop, remote, "numbers"}) == errc::bad_arguments);
    CHECK(error_of(topic_listener<int>{loop, remote, "numbers", {2001}}) == errc::overloaded);

    const topic_listener<bool> misled{loop, remote, "numbers"};
    run_until([&] { return misled.is_ready(); });
    publish_range(numbers, 5, 5);
    const act::error mistyped = error_of(misled);
    CHECK(mistyped == errc::bad_result);
    CHECK(mistyped.message() == "a message of topic 'numbers' must be true or false, not 5");

    const topic_listener<int> first{loop, remote, "numbers"};
    const topic_listener<int> second{loop, remote, "numbers"};
    const topic_listener<int> third{loop, remote, "numbers"};
    run_until([&] { return second.is_ready() && third.has_ended(); });
    CHECK(third.end().error == errc::overloaded);
    server.reset();
    CHECK(error_of(first) == errc::disconnected);
    CHECK(error_of(second) == errc::disconnected);
}

} // namespace act::test
