#include "support/fixture.hpp"

#include <asio/co_spawn.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <asio/use_awaitable.hpp>

#include <algorithm>
#include <future>
#include <numeric>
#include <optional>

namespace act::test::queues {
namespace {

using namespace std::chrono_literals;

/// Emits 0, 1, 2 and so on as fast as it is let, then completes with `count`.
class counter {
public:
    counter(ticket<int> work, int count) : work_{std::move(work)}, count_{count}
    {
        work_.set_capacity(4);
        work_.on_room([this] { emit(); });
        work_.on_cancel([this] { work_ = {}; });
        emit();
    }

    [[nodiscard]] int sent() const { return next_; }
    [[nodiscard]] bool is_over() const { return !work_; }

private:
    void emit()
    {
        while (next_ < count_ && work_.emit(next_) == emitted::accepted) {
            ++next_;
        }
        if (next_ == count_) {
            std::move(work_).complete(count_);
        }
    }

    ticket<int> work_;
    int count_;
    int next_ = 0;
};

std::vector<int> numbers_below(int count)
{
    std::vector<int> numbers(static_cast<std::size_t>(count));
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
}

/// Takes batches on another thread until the queue ends.
std::future<std::vector<queued_event<int>>> drain_elsewhere(completion_queue<int>& queue)
{
    return std::async(std::launch::async, [&queue] {
        std::vector<queued_event<int>> all;
        std::vector<queued_event<int>> batch;
        std::error_code none;
        while (!(none = queue.pop_some(batch, loop_fixture::patience))) {
            all.insert(all.end(), batch.begin(), batch.end());
        }
        if (none != errc::shut_down) {
            throw std::system_error{none};
        }
        return all;
    });
}

std::vector<int> values_of(const std::vector<queued_event<int>>& events)
{
    std::vector<int> values(events.size());
    std::ranges::transform(events, values.begin(), &queued_event<int>::value);
    return values;
}

} // namespace

TEST_CASE_METHOD(loop_fixture, "a queue gives events singly or in batches, in order of completion")
{
    completion_queue<int> queue{loop, 2};
    std::vector<ticket<int>> tickets(8);
    for (std::size_t cookie = 0; cookie < tickets.size(); ++cookie) {
        tickets[cookie] = loop.initiate<int>(queue.tag(cookie));
    }
    const token last = tickets.back().token();
    const auto complete = [&](std::initializer_list<int> values) {
        for (const int value : values) {
            std::move(tickets.back()).complete(value);
            tickets.pop_back();
        }
        io.restart();
        io.poll();
    };
    CHECK(!queue.try_pop());
    complete({0, 1, 2, 3});
    CHECK(queue.size() == 4);

    const auto first = queue.try_pop();
    REQUIRE(first);
    CHECK(first->token == last);
    CHECK(first->cookie == 7);
    complete({4, 5});
    std::vector<queued_event<int>> batch;
    CHECK(!queue.pop_some(batch, 0s, 3));
    CHECK(values_of(batch) == std::vector{1, 2, 3});
    complete({6, 7});
    CHECK(!queue.pop_some(batch));
    CHECK(values_of(batch) == std::vector{4, 5, 6, 7});
    CHECK(queue.pop_some(batch, 1ms) == errc::timed_out);
    CHECK(batch.empty());
}

TEST_CASE_METHOD(loop_fixture, "a queue takes Asio's operations, and values that only move")
{
    completion_queue<void> waits{loop};
    asio::steady_timer timer{io, 1h};
    timer.async_wait(waits.tag({.timeout = 1ms}));
    completion_queue<std::unique_ptr<int>> boxes{loop};
    loop.initiate<std::unique_ptr<int>>(boxes.tag()).complete(std::make_unique<int>(7));
    run();
    CHECK(waits.try_pop().value().error == errc::timed_out);
    CHECK(*boxes.try_pop().value().value == 7);
}

TEST_CASE_METHOD(loop_fixture, "a handler sees its turn's events in a queue, and may not block")
{
    completion_queue<int> queue{loop};
    std::vector<std::error_code> answers;
    const auto take = [&] {
        queued_event<int> next;
        answers.push_back(queue.pop(next));
    };
    loop.initiate<int>(queue.tag()).complete(1);
    loop.initiate<int>(loop.by_index([&](const event<int>&) {
            take();
            take();
            asio::post(io, take);
        }))
        .complete(2);
    run();
    const auto deadlock = std::make_error_code(std::errc::resource_deadlock_would_occur);
    CHECK(answers == std::vector<std::error_code>{{}, deadlock, deadlock});
}

TEST_CASE_METHOD(loop_fixture, "a full queue holds a repeating operation back")
{
    std::optional<completion_queue<int>> queue{std::in_place, loop, 8};
    const counter source{loop.initiate<int>(queue->tag()), 1000};
    io.poll();
    CHECK(queue->size() == 8);
    CHECK(source.sent() <= 8 + 4);

    SECTION("until it is drained")
    {
        std::vector<int> values;
        run_until([&] {
            if (const auto next = queue->try_pop()) {
                values.push_back(next->value);
            }
            REQUIRE(queue->size() <= 8 + 1);
            return values.size() > 1000;
        });
        CHECK(values == numbers_below(1001));
    }
    SECTION("until it is destroyed")
    {
        queue.reset();
        run();
        CHECK(source.is_over());
        CHECK(loop.stats().cancelled == 1);
    }
}

TEST_CASE_METHOD(loop_fixture, "another thread drains a queue, and learns that it is closed")
{
    completion_queue<int> queue{loop, GENERATE(std::size_t{0}, 16U)};
    auto drained = drain_elsewhere(queue);
    const counter source{loop.initiate<int>(queue.tag()), 2000};
    queue.close();
    run();
    CHECK(values_of(drained.get()) == numbers_below(2001));
}

TEST_CASE_METHOD(loop_fixture, "threads that share a queue get each event once")
{
    completion_queue<int> queue{loop};
    std::array drainers{drain_elsewhere(queue), drain_elsewhere(queue)};
    for (int value = 0; value < 5000; ++value) {
        loop.initiate<int>(queue.tag()).complete(value);
        if (value % 10 == 0) {
            run();
        }
    }
    queue.close();
    run();
    std::vector<int> values;
    for (auto& drainer : drainers) {
        std::ranges::copy(values_of(drainer.get()), std::back_inserter(values));
    }
    std::ranges::sort(values);
    CHECK(values == numbers_below(5000));
}

TEST_CASE_METHOD(loop_fixture, "a drainer learns of the proactor's end, after the last event")
{
    std::optional<proactor> own{std::in_place, io};
    completion_queue<int> queue{*own};
    auto drained = drain_elsewhere(queue);
    SECTION("a shutdown with nothing pending needs no turn")
    {
        own->shutdown();
        CHECK(drained.get().empty());

        CHECK(own->initiate<int>(queue.tag()).stopped());
        run();
        CHECK(queue.try_pop().value().error == errc::shut_down);
    }
    SECTION("a shutdown waits for a service that holds")
    {
        ticket<int> held = own->initiate<int>(queue.tag());
        held.hold();
        own->shutdown();
        io.poll();
        CHECK(drained.wait_for(5ms) == std::future_status::timeout);
        std::move(held).complete(7);
        run();
        CHECK(values_of(drained.get()) == std::vector{7});
    }
    SECTION("destruction in mid-turn keeps what was delivered")
    {
        const ticket<int> unanswered = own->initiate<int>(queue.tag());
        own->initiate<int>(queue.tag()).complete(7);
        own->initiate<void>(own->by_index([&](event<void>) { own.reset(); })).complete();
        run();
        CHECK(values_of(drained.get()) == std::vector{7});
    }
}

TEST_CASE_METHOD(loop_fixture, "a queue may be destroyed before its operations end")
{
    std::optional<completion_queue<int>> queue{std::in_place, loop};
    const recorder<queued_event<int>> waiter;
    ticket<int> single = loop.initiate<int>(queue->tag());
    const counter source{loop.initiate<int>(queue->tag()), 1000};
    queue->async_pop(loop.by_index(waiter));
    queue.reset();
    std::move(single).complete(1);
    run();
    CHECK(waiter.only().error == errc::shut_down);
    CHECK(source.sent() < 1000);
}

TEST_CASE_METHOD(loop_fixture, "a coroutine drains a queue, and a cancelled wait takes nothing")
{
    completion_queue<int> queue{loop, 4};
    const recorder<queued_event<int>> impatient;
    loop.cancel(queue.async_pop(loop.by_index(impatient)));
    const counter source{loop.initiate<int>(queue.tag()), 100};
    queue.close();

    std::vector<int> values;
    const auto drain = [&]() -> asio::awaitable<void> {
        for (;;) {
            const queued_event<int> next = co_await queue.async_pop(asio::use_awaitable);
            values.push_back(next.value);
        }
    };
    std::error_code ending;
    asio::co_spawn(io, drain(), [&](std::exception_ptr thrown) { ending = to_error(thrown); });
    run();
    CHECK(impatient.only().error == errc::cancelled);
    CHECK(values == numbers_below(101));
    CHECK(ending == errc::shut_down);
}

} // namespace act::test::queues
