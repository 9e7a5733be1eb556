#include "manual_loop.hpp"

#include <array>
#include <stdexcept>
#include <string>
#include <unordered_set>

namespace act::test {

TEST_CASE_METHOD(manual_loop, "each way of giving a ticket back makes one event, in a later call")
{
    const by kind = GENERATE(by::index, by::pointer);
    const bool inside_turn = GENERATE(false, true);
    call done{loop, kind};
    call failed{loop, kind};
    call partial{loop, kind};
    call dropped{loop, kind};
    call failed_with_success{loop, kind};
    const std::error_code broken = std::make_error_code(std::errc::broken_pipe);

    act_from(inside_turn, [&] {
        dropped.work = {};
        std::move(partial.work).fail(broken, 3);
        std::move(failed.work).fail(broken);
        std::move(failed_with_success.work).fail({});
        done.work.annotate(9);
        done.complete(42);
        done.complete(43);
        CHECK(loop.stats().finished == 0);
    });

    CHECK_FALSE(done.only().error);
    CHECK(done.only().value == 42);
    CHECK(done.only().token == done.token);
    CHECK(done.only().annotation == 9);
    CHECK_FALSE(done.only().more);
    CHECK(failed.only().error == broken);
    CHECK(partial.only().error == broken);
    CHECK(partial.only().value == 3);
    CHECK(dropped.only().error == errc::abandoned);
    CHECK(failed_with_success.only().error == errc::failed);
    CHECK(loop.stats().abandoned == 1);
}

TEST_CASE_METHOD(manual_loop, "bare bits complete their operation once, and only with its type")
{
    call started{loop, by::index};
    const token bare = token::from_bits(std::move(started.work).release().bits());
    run();
    CHECK(loop.stats().pending == 1);

    CHECK_FALSE(loop.complete(bare, 1.5));
    CHECK_FALSE(loop.complete(bare));
    CHECK_FALSE(loop.complete(token{}, 1));
    CHECK(loop.complete(bare, 42));
    CHECK_FALSE(loop.complete(bare, 43));
    CHECK(started.size() == 0);
    run();
    CHECK(started.only().value == 42);

    call successor{loop, by::index};
    CHECK_FALSE(loop.complete(bare, 44));
    CHECK_FALSE(loop.fail(bare, errc::failed));
    CHECK_FALSE(loop.cancel(bare));
    CHECK(loop.stats().stale == 6);
    CHECK(loop.fail(std::move(successor.work).release(), {}));
    run();
    CHECK(successor.only().error == errc::failed);
}

TEST_CASE_METHOD(manual_loop, "bare bits overrule a ticket that is out, unless it is held")
{
    call plain{loop, by::index};
    call held{loop, by::index};
    plain.obey();
    held.work.hold();
    CHECK(loop.complete(plain.token, 1));
    CHECK_FALSE(loop.complete(held.token, 1));
    held.complete(2);
    run();
    CHECK(plain.heard.size() == 1);
    CHECK_FALSE(plain.only().error);
    CHECK(plain.only().value == 1);
    CHECK(held.only().value == 2);
}

TEST_CASE_METHOD(manual_loop, "pointer bits are never followed")
{
    call started{loop, by::pointer};
    CHECK_FALSE(loop.complete(started.token, 1));
    CHECK_FALSE(loop.cancel(started.token));
    CHECK_FALSE(std::move(started.work).release());
    run();
    CHECK(started.only().error == errc::unsupported);
}

TEST_CASE_METHOD(manual_loop, "a record's handler may start it again, or destroy it")
{
    std::vector<std::string> seen;
    std::unique_ptr<operation<std::string>> record;
    record = std::make_unique<operation<std::string>>([&](event<std::string> done) {
        seen.push_back(done.value);
        CHECK(done.token.bits() == reinterpret_cast<std::uintptr_t>(record.get()));
        if (seen.size() == 1) {
            loop.start(*record).complete(std::string(100, 'b'));
        } else {
            record.reset();
        }
    });
    loop.start(*record).complete(std::string(100, 'a'));
    run();
    CHECK(seen == std::vector{std::string(100, 'a'), std::string(100, 'b')});
    CHECK_FALSE(record);
}

TEST_CASE_METHOD(manual_loop, "large, over-aligned values and handlers are destroyed on every path")
{
    struct alignas(64) bulky {
        explicit bulky(std::shared_ptr<int> held) : owned{std::move(held)} {}
        std::shared_ptr<int> owned;
    };
    const auto owned = std::make_shared<int>();
    std::vector<bool> had_value;
    const auto start = [&] {
        return loop.start<bulky>([&had_value, ballast = bulky{owned}](const event<bulky>& done) {
            had_value.push_back(done.value.has_value());
        });
    };
    start().complete(bulky{owned});
    ticket<bulky> late = start();
    loop.cancel(late.token());
    run();
    std::move(late).complete(bulky{owned});
    run();
    CHECK(had_value == std::vector{true, false});
    CHECK(owned.use_count() == 1);
}

TEST_CASE_METHOD(manual_loop, "a handler that throws as it is copied starts nothing")
{
    struct uncopyable {
        uncopyable() = default;
        uncopyable(const uncopyable&) { throw std::runtime_error{"copy"}; }
        void operator()(event<int> /*done*/) const {}
    };
    const uncopyable handler;
    CHECK_THROWS_AS(loop.start<int>(handler), std::runtime_error);
    CHECK(loop.stats().started == 0);
}

TEST_CASE("a start beyond the bound ends as overloaded, and a later one is accepted")
{
    const by kind = GENERATE(by::index, by::pointer);
    manual_loop small{{.max_pending = 1}};
    call first{small.loop, kind};
    call refused{small.loop, kind};
    CHECK(refused.work.stop_reason() == errc::overloaded);
    refused.obey();
    first.complete(1);
    small.run();
    CHECK(refused.only().error == errc::overloaded);
    CHECK_FALSE(call{small.loop, by::pointer}.work.stopped());
}

TEST_CASE_METHOD(manual_loop, "an exception leaves the turn, and nothing is lost or repeated")
{
    const by kind = GENERATE(by::index, by::pointer);
    std::array<std::optional<call>, 10> calls;
    for (auto& each : calls) {
        each.emplace(loop, kind).complete(1);
    }
    calls[2]->then = [] { throw std::runtime_error{"third"}; };
    CHECK_THROWS_WITH(run(), "third");
    CHECK(loop.stats().finished == 3);
    run();
    for (const auto& each : calls) {
        CHECK(each->size() == 1);
    }
}

TEST_CASE_METHOD(manual_loop, "a turn does bounded work, and an idle loop asks for none")
{
    constexpr std::size_t count = 5000;
    const recorder<int> seen;
    for (std::size_t index = 0; index < count; ++index) {
        loop.start<int>(seen).complete(1);
    }
    outside.woken = false;
    loop.run_turn();
    CHECK(seen.size() > 0);
    CHECK(seen.size() < count);
    run();
    CHECK(seen.size() == count);
    loop.run_turn();
    CHECK_FALSE(outside.woken);
}

TEST_CASE("a token compares, hashes and prints")
{
    const token low = token::from_bits(0xab);
    const token high = token::from_bits(0xac);
    CHECK(low < high);
    CHECK(std::unordered_set{low, high, low}.size() == 2);
    CHECK(fmt::format("{:>18}", low) == "  00000000000000ab");
    CHECK(fmt::to_string(low) == "00000000000000ab");
    CHECK_FALSE(token{});
}

TEST_CASE_METHOD(manual_loop, "misuse that would corrupt memory stops the program with a message")
{
    check_aborts("destroyed while in flight", [&] {
        ticket<int> work;
        operation<int> record{recorder<int>{}};
        work = loop.start(record);
    });
    check_aborts("started while in flight", [&] {
        operation<int> record{recorder<int>{}};
        const std::array both{loop.start(record), loop.start(record)};
    });
    check_aborts("called from a handler", [&] { act_from(true, [&] { loop.run_turn(); }); });
    check_aborts("group of another proactor", [&] {
        const demultiplexer other{outside};
        detail::group_state foreign{other};
        const call member{loop, by::index, {.group = foreign}};
    });
}

} // namespace act::test
