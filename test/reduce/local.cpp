#include "../services/gate.hpp"
#include "support/deferred.hpp"
#include "support/fixture.hpp"

#include <act/reduce.hpp>

#include <asio/use_future.hpp>

#include <atomic>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>
#include <span>
#include <thread>

namespace act::test {
namespace {

using namespace std::chrono_literals;

/// Spells its objects out, so that one that is lost, repeated or out of order shows.
struct spelling_fixture : loop_fixture {
    using speller = reduce::reducer<
        reduce::handler<std::function<std::string()>, std::function<void(std::string&, int)>,
                        std::function<void(std::string&, std::string&&)>>>;

    speller make_speller()
    {
        return {loop,
                {.name = "spell",
                 .make =
                     [this] {
                         ++made;
                         return std::string{};
                     },
                 .evaluate =
                     [this](std::string& text, int number) {
                         on_object(number);
                         text += std::to_string(number) + ' ';
                     },
                 .merge =
                     [this](std::string& text, std::string&& later) {
                         on_merge();
                         text += later;
                     }}};
    }

    static std::vector<int> numbers(int first, int last)
    {
        std::vector<int> all(static_cast<std::size_t>(last - first));
        std::iota(all.begin(), all.end(), first);
        return all;
    }

    static std::string spelled(int first, int last)
    {
        std::string text;
        for (const int number : numbers(first, last)) {
            text += std::to_string(number) + ' ';
        }
        return text;
    }

    token start(const speller& subject, const options& chosen = {})
    {
        return subject.async_run(loop.by_index(done, chosen));
    }

    void check_missing(errc kind, const std::string& text)
    {
        run();
        CHECK(done.only().error == kind);
        CHECK_THAT(done.only().error.message(), contains(text));
        CHECK(done.only().value.empty());
    }

    std::function<void(int)> on_object = [](int /*number*/) {};
    std::function<void()> on_merge = [] {};
    std::atomic<std::size_t> made = 0;
    std::atomic<int> seen = 0;
    gate door;
    recorder<std::string> done;
    thread_pool pool{loop, {.threads = 3}};
};

TEST_CASE_METHOD(spelling_fixture, "reduce: takes each object once, and merges in order")
{
    const int count = GENERATE(0, 1, 2, 7, 1000);
    const std::size_t slices = GENERATE(0U, 1U, 5U, 256U, 5000U);
    const auto shared = std::make_shared<const std::vector<int>>(numbers(count, 2 * count));
    speller subject = make_speller();
    subject.add_local("z", pool, numbers(0, count), {.slices = slices});
    subject.add_local("a", pool, shared, {.slices = slices});
    start(subject);
    run();
    CHECK_FALSE(done.only().error);
    CHECK(done.only().value == spelled(0, 2 * count));
}

TEST_CASE_METHOD(spelling_fixture, "reduce: uses every thread, with one accumulator each")
{
    on_object = [this](int /*number*/) { door.pass(); };
    speller subject = make_speller();
    subject.add_local("all", pool, numbers(0, 100));
    start(subject);
    run_until([this] { return door.arrived() == 3; });
    door.open();
    run();
    CHECK(done.only().value == spelled(0, 100));
    CHECK(made == 3);
}

TEST_CASE_METHOD(spelling_fixture, "reduce: a slow object holds back no other slice")
{
    on_object = [this](int number) { number == 0 ? door.pass() : static_cast<void>(++seen); };
    speller subject = make_speller();
    subject.add_local("slow", pool, numbers(0, 50), {.slices = 50});
    subject.add_local("quick", pool, numbers(50, 100));
    start(subject);
    run_until([this] { return seen == 99; });
    CHECK(done.size() == 0);
    door.open();
    run();
    CHECK(done.only().value == spelled(0, 100));
}

TEST_CASE_METHOD(spelling_fixture, "reduce: skips an object that vanishes meanwhile")
{
    std::vector owners{std::make_shared<int>(0), std::make_shared<int>(1),
                       std::make_shared<int>(2)};
    on_object = [this](int /*number*/) { door.pass(); };
    speller subject = make_speller();
    subject.add_local("weak", pool, std::vector<std::weak_ptr<int>>{owners.begin(), owners.end()},
                      {.slices = 1});
    start(subject);
    run_until([this] { return door.arrived() == 1; });
    owners[0].reset(); // In hand, so it lives until it has been evaluated.
    owners[1].reset();
    door.open();
    run();
    CHECK(done.only().value == "0 2 ");

    subject.add_local("optional", pool, std::vector<std::optional<int>>{std::nullopt, 7});
    start(subject);
    run();
    CHECK(done.events().at(1).value == "2 7 ");
}

TEST_CASE_METHOD(spelling_fixture, "reduce: an exception names its partition, and gives no result")
{
    speller subject = make_speller();
    subject.add_local("a", pool, numbers(0, 1));
    subject.add_local("b", pool, numbers(1, 2));

    SECTION("in evaluate, where the earliest is reported")
    {
        on_object = [](int number) {
            if (number >= 100) {
                std::this_thread::sleep_for(number == 100 ? 20ms : 0ms);
                throw std::runtime_error{"bad " + std::to_string(number)};
            }
        };
        subject.add_local("c", pool, numbers(2, 200), {.slices = 64});
        subject.add_local("d", pool, numbers(200, 300));
        start(subject);
        check_missing(errc::failed,
                      "spell is missing 2 of 4 partitions: c, d (c: bad 100; d: bad 200)");
    }
    on_merge = [] { throw std::runtime_error{"no room"}; };
    SECTION("in a merge of slices")
    {
        subject.add_local("c", pool, numbers(2, 200));
        start(subject);
        check_missing(errc::failed, "missing 1 of 3 partitions: c (no room)");
    }
    SECTION("in a merge of partitions")
    {
        start(subject);
        check_missing(errc::failed, "cannot merge partition b (no room)");
    }
}

TEST_CASE_METHOD(spelling_fixture, "reduce: stopping a run stops each thread after its object")
{
    on_object = [this](int /*number*/) { door.pass(); };
    std::optional<thread_pool> own_pool{std::in_place, loop, pool_options{.threads = 2}};
    std::unique_ptr<speller> subject{new speller(make_speller())};
    subject->add_local("long", *own_pool, numbers(0, 1000));
    const token running = start(*subject);
    run_until([this] { return door.arrived() == 2; });

    errc expected = errc::cancelled;
    SECTION("by its token")
    {
        loop.cancel(running);
    }
    SECTION("by destroying the reducer, and the objects that it owns")
    {
        subject.reset();
    }
    SECTION("by shutdown")
    {
        loop.shutdown();
        expected = errc::shut_down;
    }
    io.poll();
    CHECK(done.size() == 0);
    door.open();
    check_missing(expected, "");
    CHECK(door.arrived() == 2);
}

TEST_CASE_METHOD(spelling_fixture, "reduce: a timeout names the partitions that were not done")
{
    on_object = [this](int /*number*/) { door.pass(); };
    thread_pool one{loop, {.threads = 1}};
    speller subject = make_speller();
    subject.add_local("running", one, numbers(0, 10));
    subject.add_local("queued", one, numbers(10, 20));
    start(subject, {.timeout = 20ms});
    run_until([this] { return loop.stats().timed_out != 0; });
    door.open();
    check_missing(errc::timed_out, "missing 2 of 2 partitions: running, queued (timed out)");
}

TEST_CASE_METHOD(spelling_fixture, "reduce: a full pool gives the whole result or an error")
{
    thread_pool cramped{loop, {.threads = 1, .max_queued = 1}};
    cramped.async_run([this] { door.pass(); }, loop.by_index(recorder<void>{}));
    run_until([this] { return door.arrived() == 1; });
    speller subject = make_speller();
    subject.add_local("a", cramped, numbers(0, 10));
    subject.add_local("b", cramped, numbers(10, 20));
    start(subject);
    door.open();
    check_missing(errc::overloaded, "missing 1 of 2 partitions: b (overloaded)");
}

TEST_CASE_METHOD(spelling_fixture, "reduce: a run outlives its proactor safely")
{
    on_object = [this](int /*number*/) { door.pass(); };
    asio::io_context other_io;
    std::optional<proactor> other{std::in_place, other_io};
    {
        thread_pool threads{*other, {.threads = 2}};
        {
            const auto visit = [this](int number) { on_object(number); };
            reduce::reducer subject{*other, reduce::for_each{.name = "visit", .evaluate = visit}};
            subject.add_local("all", threads, numbers(0, 1000));
            subject.async_run(other->by_index([this](event<void> /*done*/) { ++seen; }));
            other_io.poll();
            run_until([this] { return door.arrived() == 2; });
            other.reset();
        }
        door.open();
    }
    CHECK(seen == 0);
}

TEST_CASE_METHOD(spelling_fixture, "reduce: refuses what could not give a true total")
{
    speller subject = make_speller();
    start(subject);
    check_missing(errc::bad_arguments, "spell has no partitions");

    subject.add_local("a", pool, numbers(0, 1));
    for (const char* const name : {"a", "", "a.b"}) {
        CHECK_THROWS_AS(subject.add_local(name, pool, numbers(0, 1)), std::invalid_argument);
    }
    proactor other{io};
    thread_pool foreign{other, {.threads = 1}};
    CHECK_THROWS_AS(subject.add_local("b", foreign, numbers(0, 1)), std::invalid_argument);
    start(subject);
    run();
    CHECK(done.events().at(1).value == "0 ");
}

TEST_CASE_METHOD(loop_fixture, "reduce: a floating-point sum has the same bits on any pool")
{
    std::vector<double> terms(20'000);
    std::mt19937 random{1};
    for (double& term : terms) {
        term = std::ldexp(static_cast<double>(random()) - 2e9, static_cast<int>(random() % 60));
    }
    REQUIRE(std::accumulate(terms.begin(), terms.end(), 0.0) !=
            std::accumulate(terms.rbegin(), terms.rend(), 0.0));

    const auto add = [](double& sum, double term) { sum += term; };
    const recorder<double> sums;
    for (const std::size_t threads : {1U, 2U, 7U}) {
        thread_pool pool{loop, {.threads = threads}};
        reduce::reducer subject{
            loop, reduce::handler{
                      .name = "sum", .make = [] { return 0.0; }, .evaluate = add, .merge = add}};
        subject.add_local("terms", pool, std::vector{terms});
        for (int again = 0; again < 20; ++again) {
            subject.async_run(loop.by_index(sums));
        }
        run();
    }
    REQUIRE(sums.size() == 60);
    const double first = sums.events().front().value;
    CHECK(std::abs((first / std::accumulate(terms.begin(), terms.end(), 0.0)) - 1) < 1e-9);
    for (const event<double>& sum : sums.events()) {
        CHECK(std::bit_cast<std::uint64_t>(sum.value) == std::bit_cast<std::uint64_t>(first));
    }
}

TEST_CASE_METHOD(loop_fixture, "reduce: takes a parameter, a filter and a move-only result")
{
    struct tally {
        explicit tally(int of) : divisor{std::make_unique<int>(of)} {}
        std::unique_ptr<int> divisor;
        int multiples = 0;
    };
    thread_pool pool{loop};
    reduce::reducer subject{
        loop, reduce::handler{
                  .name = "multiples",
                  .make = [](int divisor) { return tally{divisor}; },
                  .evaluate = [](tally& count, const auto& /*number*/) { ++count.multiples; },
                  .merge = [](tally& count, tally&& more) { count.multiples += more.multiples; },
                  .filter = [](int number, int divisor) { return number % divisor == 0; }}};
    subject.add_local("low", pool, std::views::iota(1, 51));
    subject.add_local("high", pool, std::views::iota(51, 101));
    const recorder<tally> done;
    subject.async_run(7, loop.by_index(done));
    run();
    CHECK(*done.only().value.value().divisor == 7);
    CHECK(done.only().value.value().multiples == 14);
}

TEST_CASE_METHOD(loop_fixture, "reduce: a for-each changes objects in place")
{
    const auto prices = std::make_shared<std::vector<int>>(std::vector{10, 0, 30});
    thread_pool pool{loop};
    reduce::reducer subject{loop,
                            reduce::for_each{.name = "raise",
                                             .evaluate = [](int& price, int by) { price += by; },
                                             .filter = [](int price) { return price != 0; }}};
    subject.add_local("prices", pool, prices);
    prices->push_back(40);
    std::future<void> raised = subject.async_run(5, asio::use_future);
    run();
    raised.get();
    CHECK(*prices == std::vector{15, 0, 35, 45});
}

template <class Range>
constexpr bool is_owning = reduce::detail::owns_elements<Range>();

using plain_list = std::vector<int>;
static_assert(is_owning<plain_list> && is_owning<std::array<int, 2>>);
static_assert(is_owning<decltype(plain_list{} | std::views::reverse)>);
static_assert(is_owning<decltype(std::views::iota(0, 9) | std::views::reverse)&>);
static_assert(!is_owning<plain_list&> && !is_owning<const plain_list&> && !is_owning<int (&)[2]>);
static_assert(!is_owning<std::span<int>> && !is_owning<std::span<int>&>);
static_assert(
    !is_owning<decltype(std::declval<plain_list&>() | std::views::transform(std::negate{}))>);

TEST_CASE_METHOD(spelling_fixture, "reduce: a run keeps the objects that their owner lets go of")
{
    on_object = [this](int /*number*/) { door.pass(); };
    auto objects = std::make_shared<std::vector<int>>(numbers(0, 50));
    speller subject = make_speller();
    subject.add_local("shared", pool, objects);
    start(subject);
    run_until([this] { return door.arrived() != 0; });
    objects.reset();
    door.open();
    run();
    CHECK(done.only().value == spelled(0, 50));
    CHECK_THROWS_AS(subject.add_local("null", pool, objects), std::invalid_argument);
}

TEST_CASE_METHOD(spelling_fixture, "reduce: a partition whose pool is gone is missing")
{
    speller subject = make_speller();
    auto brief = std::make_unique<thread_pool>(loop, pool_options{.threads = 1});
    subject.add_local("a", pool, numbers(0, 10));
    subject.add_local("b", *brief, numbers(10, 20));
    brief.reset();
    start(subject);
    check_missing(errc::cancelled, "missing 1 of 2 partitions: b (its pool was destroyed)");
}

TEST_CASE_METHOD(spelling_fixture, "reduce: a ticket of another proactor is refused")
{
    const proactor other{io};
    speller subject = make_speller();
    subject.add_local("a", pool, numbers(0, 10));
    subject.run(other.start<std::string>(done), {});
    check_missing(errc::unsupported, "act::relay");
}

TEST_CASE_METHOD(spelling_fixture, "reduce: a lazy run whose reducer is gone ends as cancelled")
{
    auto lazy = make_speller().async_run(deferred);
    std::error_code outcome;
    std::move(lazy)([&](std::error_code error, const std::string& /*text*/) { outcome = error; });
    run();
    CHECK(outcome == errc::cancelled);
}

TEST_CASE_METHOD(loop_fixture, "reduce: a run keeps the text of a string_view parameter")
{
    std::atomic<int> matches = 0;
    thread_pool pool{loop, {.threads = 1}};
    const auto match = [&](const std::string& word, std::string_view wanted) {
        matches += word == wanted ? 1 : 0;
    };
    reduce::reducer subject{loop, reduce::for_each{.name = "match", .evaluate = match}};
    subject.add_local("words", pool, std::vector{std::string(40, 'a'), std::string{"b"}});
    const recorder<void> ended;
    subject.async_run(std::string(40, 'a'), loop.by_index(ended));
    subject.async_run(std::string_view{std::string(40, 'a')}, loop.by_index(ended));
    subject.async_run("b", loop.by_index(ended));
    run();
    CHECK(matches == 3);
}

} // namespace
} // namespace act::test
