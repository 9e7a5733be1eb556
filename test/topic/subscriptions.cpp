#include "topic/listener.hpp"

#include <asio/use_future.hpp>

#include <ctime>
#include <functional>
#include <ranges>
#include <thread>

namespace act::test {

using namespace std::chrono_literals;

TEST_CASE_METHOD(topic_fixture, "every subscriber gets every publisher's messages, then the end")
{
    const topic_listener<int> first{loop, bus, "numbers"};
    const topic_listener<int> second{loop, numbers, "numbers"};
    publish_range(numbers, 1, 1);
    publish_range(bus.open<int>("numbers"), 2, 2);
    CHECK(first.seen.size() == 0);
    bus.close();
    CHECK(numbers.try_publish(3) == errc::shut_down);
    CHECK_THROWS_AS(bus.open<int>("other"), asio_system_error);
    const topic_listener<int> late{loop, bus, "numbers"};
    run();
    for (const auto* each : {&first, &second}) {
        CHECK(each->numbers() == numbers_and_gaps{{1, 0}, {2, 0}});
        CHECK(!each->end().error);
        CHECK(each->end().token == each->token);
    }
    CHECK(late.end().error == errc::shut_down);
}

TEST_CASE_METHOD(topic_fixture,
                 "an early subscriber becomes ready, or is refused, when its topic opens")
{
    const topic_listener<int> right{loop, bus, "later"};
    const topic_listener<buffer> wrong{loop, bus, "later"};
    CHECK(!right.is_ready());
    const auto later = bus.open<int>("later");
    CHECK(right.is_ready());
    CHECK(!wrong.is_ready());
    publish_range(later, 1, 1);
    later.close();
    run();
    CHECK(right.numbers() == numbers_and_gaps{{1, 0}});
    CHECK(!right.is_ready());
    CHECK(wrong.seen.only().error.message() == "topic 'later' carries int, not act::buffer");
    CHECK_NOTHROW(bus.open("later", {8, 1}));
}

TEST_CASE_METHOD(topic_fixture, "a wrong type, pool or queue size is an error at subscription")
{
    const auto frames = bus.open("frames", {.max_size = 8, .blocks = 2});
    const topic_listener<int> type{loop, bus, "frames"};
    const topic_listener<buffer> pool{loop, bus, "frames", {.buffers = {8, 3}}};
    const topic_listener<int> size{loop, bus, "numbers", {.queue_size = 0}};
    run();
    CHECK(type.seen.only().error == errc::bad_arguments);
    CHECK_THAT(pool.seen.only().error.message(), contains("2 blocks of 8 bytes, not 3 of 8"));
    CHECK(size.seen.only().error == errc::bad_arguments);
    CHECK_THROWS_WITH(bus.open<int>("frames"), contains("carries act::buffer"));
    CHECK_THROWS_AS(bus.open("frames", {9, 2}), asio_system_error);
    CHECK_THROWS_AS(bus.open("huge", {SIZE_MAX, 200}), asio_system_error);
}

TEST_CASE_METHOD(topic_fixture, "lossy queues keep their size, count drops and show the gap")
{
    const topic_listener<int> newest{loop, bus, "numbers", {3, overflow::overwrite_oldest}};
    const topic_listener<int> oldest{loop, bus, "numbers", {3, overflow::refuse_newest}};
    publish_range(numbers, 1, 5);
    run_until([&] { return oldest.seen.size() == 3 && newest.seen.size() == 3; });
    publish_range(numbers, 6, 9);
    numbers.close();
    run();
    CHECK(newest.numbers() == numbers_and_gaps{{3, 2}, {4, 0}, {5, 0}, {7, 1}, {8, 0}, {9, 0}});
    CHECK(newest.stats().overwritten == 3);
    CHECK(oldest.numbers() == numbers_and_gaps{{1, 0}, {2, 0}, {3, 0}, {6, 2}, {7, 0}, {8, 0}});
    CHECK(oldest.end().value.missed == 1);
    CHECK(oldest.stats().refused == 3);
    CHECK(oldest.stats().received == 6);
}

TEST_CASE_METHOD(topic_fixture, "a message that expires behind a slow handler is dropped")
{
    const subscriber<int> slow{loop, bus, "numbers", {.time_to_live = 1s}};
    numbers_and_gaps seen;
    slow.async_subscribe(loop.by_index([&](event<message<int>> got) {
        seen.emplace_back(got.value.data, got.value.missed);
        if (got.value.data == 1) {
            std::this_thread::sleep_for(1010ms);
            publish_range(numbers, 4, 4);
            numbers.close();
        }
    }));
    publish_range(numbers, 1, 3);
    run();
    CHECK(seen == numbers_and_gaps{{1, 0}, {4, 2}, {0, 0}});
    CHECK(slow.stats().expired == 2);
}

TEST_CASE_METHOD(topic_fixture, "a full queue pushes back, and waiting messages keep their order")
{
    const topic_listener<int> roomy{loop, bus, "numbers"};
    const topic_listener<int> tight{loop, bus, "numbers", {.queue_size = 1}};
    publish_range(numbers, 1, 1);
    CHECK(numbers.try_publish(0) == errc::overloaded);
    CHECK(numbers.publish(0, 1ms) == errc::timed_out);
    act::error on_loop;
    asio::post(io, [&] { on_loop = numbers.publish(0); });
    loop.pause(tight.token);
    run_until([&] { return static_cast<bool>(on_loop); });
    CHECK(on_loop == std::errc::resource_deadlock_would_occur);

    const recorder<void> sent;
    numbers.async_publish(loop, 2, loop.by_index(sent));
    const token withdrawn = numbers.async_publish(loop, 0, loop.by_index(sent));
    numbers.async_publish(loop, 3, loop.by_index(sent));
    loop.cancel(withdrawn);
    loop.resume(tight.token);
    run_until([&] { return sent.size() == 3; });
    numbers.close();
    run();
    for (const event<void>& each : sent.events()) {
        CHECK(each.error == (each.token == withdrawn ? errc::cancelled : act::error{}));
    }
    CHECK(tight.numbers() == numbers_and_gaps{{1, 0}, {2, 0}, {3, 0}});
    CHECK(roomy.numbers() == tight.numbers());
}

TEST_CASE_METHOD(topic_fixture, "a subscription that is stopped lets its publisher go on")
{
    const errc how = GENERATE(errc::cancelled, errc::timed_out, errc::shut_down);
    const topic_listener<int> stuck{
        loop, bus, "numbers", {1}, {.timeout = how == errc::timed_out ? timeout{5ms} : timeout{}}};
    loop.pause(stuck.token);
    publish_range(numbers, 1, 1);
    auto blocked = std::async(std::launch::async, [&] { return numbers.publish(2); });
    if (how == errc::cancelled) {
        loop.cancel(stuck.token);
    } else if (how == errc::shut_down) {
        loop.shutdown();
    }
    run();
    CHECK(!blocked.get());
    CHECK(stuck.seen.only().error == how);
    CHECK(numbers.subscribers() == 0);
}

TEST_CASE_METHOD(topic_fixture, "a dead group or proactor leaves no subscriber and no waiter")
{
    const recorder<void> sent;
    std::optional<topic_listener<int>> dead;
    if (GENERATE(true, false)) {
        group owner{loop};
        dead.emplace(loop, bus, "numbers", subscriber_options{1}, options{.group = owner});
        publish_range(numbers, 1, 1);
    } else {
        const proactor doomed{io};
        dead.emplace(doomed, bus, "numbers", subscriber_options{1});
        publish_range(numbers, 1, 1);
        numbers.async_publish(doomed, 2, doomed.by_index(sent));
    }
    CHECK(numbers.subscribers() == 0);
    publish_range(numbers, 3, 5);
    run();
    CHECK(dead->seen.size() + sent.size() == 0);
}

TEST_CASE_METHOD(topic_fixture,
                 "a subscription takes a pointer tag, a completion queue or a future")
{
    const subscriber<int> source{loop, bus, "numbers"};
    std::vector<int> by_pointer;
    operation<message<int>> record{[&](event<message<int>> got) {
        by_pointer.push_back(got.value.data);
        if (got.value.data == 1) {
            throw std::runtime_error{"first"};
        }
        record.cancel();
    }};
    completion_queue<message<int>> queue{loop};
    source.async_subscribe(loop.by_pointer(record));
    source.async_subscribe(queue.tag());
    auto next = source.async_subscribe(asio::use_future);
    publish_range(numbers, 1, 3);
    numbers.close();
    CHECK_THROWS_WITH(run(), "first");
    run();
    CHECK(by_pointer == std::vector{1, 2, 0});
    CHECK(next.get().data == 1);
    REQUIRE(queue.size() == 4);
    CHECK(queue.try_pop()->value.data == 1);
}

TEST_CASE_METHOD(topic_fixture, "publishers on several threads are each heard in order")
{
    const overflow policy =
        GENERATE(overflow::push_back, overflow::overwrite_oldest, overflow::refuse_newest);
    const std::size_t size = GENERATE(1U, 100U);
    constexpr int each = 1500;
    const topic_listener<int> all{loop, bus, "numbers", {size, policy}};
    std::atomic<int> failures = 0;
    const std::jthread publishing{[&] {
        const auto publish = [&](int first) {
            for (int number = first; number < first + each; ++number) {
                failures += numbers.publish(number) ? 1 : 0;
            }
        };
        {
            const std::jthread other{publish, each};
            publish(0);
        }
        numbers.close();
    }};
    run();
    std::array last{-1, -1};
    std::uint64_t gaps = all.end().value.missed;
    for (const auto& [number, missed] : all.numbers()) {
        failures += number > std::exchange(last.at(number < each ? 0 : 1), number) ? 0 : 1;
        gaps += missed;
    }
    CHECK(failures == 0);
    CHECK(gaps == all.stats().dropped());
    CHECK(gaps + all.numbers().size() == std::size_t{2} * each);
    CHECK((policy != overflow::push_back || gaps == 0));
}

namespace {

/// Calls `use` whenever it is copied, moved or destroyed.
struct meddler {
    meddler() = default;
    explicit meddler(int given) : number{given} {}
    meddler(const meddler& other) : number{other.number} { use(); }
    ~meddler() { use(); }

    // NOLINTNEXTLINE(bugprone-unhandled-self-assignment,cert-oop54-cpp): it holds only a number.
    meddler& operator=(const meddler& other)
    {
        if (std::exchange(refuses, false)) {
            throw std::runtime_error{"no copy"};
        }
        number = other.number;
        use();
        return *this;
    }

    static inline std::function<void()> use = [] {};
    static inline bool refuses = false;
    int number = 0;
};

} // namespace

TEST_CASE_METHOD(topic_fixture, "a message's copies and destructor may use its topic")
{
    const topic<meddler> meddlers = bus.open<meddler>("meddlers");
    const topic_listener<meddler> latest{
        loop, bus, "meddlers", {.queue_size = 1, .when_full = overflow::overwrite_oldest}};
    const topic_listener<meddler> all{loop, bus, "meddlers", {.queue_size = 2}};
    meddler::use = [&] { static_cast<void>(meddlers.subscribers()); };
    const recorder<void> published;
    CHECK_FALSE(meddlers.try_publish(meddler{1}));
    CHECK_FALSE(meddlers.publish(meddler{2}));
    meddlers.async_publish(loop, meddler{3}, loop.by_index(published));
    run_until([&] { return all.seen.size() == 3; });
    meddlers.close();
    run();
    meddler::use = [] {};
    CHECK_FALSE(published.only().error);
    CHECK(all.seen.events().at(2).value.data.number == 3);
    CHECK(latest.seen.events().at(0).value.data.number == 2);
}

TEST_CASE_METHOD(topic_fixture, "a message that a subscriber cannot copy ends that subscription")
{
    const topic<meddler> meddlers = bus.open<meddler>("meddlers");
    const topic_listener<meddler> heard{loop, bus, "meddlers"};
    CHECK_FALSE(meddlers.try_publish(meddler{1}));
    meddler::refuses = true;
    run();
    CHECK(heard.end().error.message() == "no copy");
    CHECK(heard.end().value.missed == 1);
}

TEST_CASE_METHOD(topic_fixture,
                 "a refused message is left as it was, and a sole subscriber's is moved")
{
    using words = std::vector<std::string>;
    const auto lists = bus.open<words>("lists");
    const topic_listener<words> heard{loop, bus, "lists", {.queue_size = 1}};
    words first{"a"};
    const std::string* const elements = first.data();
    words second{"b"};
    const act::error accepted = lists.try_publish(std::move(first));
    const act::error refused = lists.try_publish(std::move(second));
    CHECK_FALSE(accepted);
    CHECK(refused == errc::overloaded);
    CHECK(second == words{"b"}); // NOLINT(bugprone-use-after-move): the point of the test.
    lists.close();
    run();
    CHECK(heard.seen.events().at(0).value.data.data() == elements);
}

TEST_CASE_METHOD(topic_fixture, "ending a subscription takes no longer among many")
{
    // The thread's own processor time, which other work on the machine does not add to.
    const auto processor_time = [] {
        timespec used{};
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
        return std::chrono::seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec};
    };
    const auto time_for_each = [&](int count) {
        const subscriber<int> lossy{
            loop, numbers, "numbers", {.queue_size = 1, .when_full = overflow::refuse_newest}};
        const subscriber<int> full{loop, numbers, "numbers", {.queue_size = 1}};
        const auto ignore = [](const auto& /*event*/) {};
        std::vector<token> tokens;
        tokens.reserve(static_cast<std::size_t>(count));
        for (int index = 0; index < count; ++index) {
            tokens.push_back(
                (index < count / 2 ? lossy : full).async_subscribe(loop.by_index(ignore)));
        }
        publish_range(numbers, 1, 1);
        numbers.async_publish(loop, 2, loop.by_index(ignore)); // It tries again as each one leaves.
        const auto began = processor_time();
        for (const token each : tokens | std::views::reverse) {
            loop.cancel(each);
        }
        const auto taken = processor_time() - began;
        run();
        CHECK(numbers.subscribers() == 0);
        return taken.count() / count;
    };
    const auto among_few = time_for_each(400);
    CHECK(time_for_each(20'000) < 10 * among_few);
}

TEST_CASE_METHOD(topic_fixture, "a publisher does not wait for ever for a loop that only it runs")
{
    const topic_listener<int> heard{loop, bus, "numbers", {.queue_size = 1}};
    publish_range(numbers, 1, 1);
    const act::error refusal = numbers.publish(2);
    CHECK(refusal == std::errc::resource_deadlock_would_occur);
    CHECK_THAT(refusal.message(), contains("async_publish"));
    numbers.close();
    run();
    CHECK(heard.numbers() == numbers_and_gaps{{1, 0}});
}

} // namespace act::test
