#include "inspected_loop.hpp"

namespace act::test {
namespace {

TEST_CASE_METHOD(inspected_loop, "each pending operation is listed, oldest first")
{
    const by kind = GENERATE(by::index, by::pointer);
    call parent{loop, kind, {.timeout = 10s, .label = "parent"}};
    pass(2s);
    call child{loop, by::index, {.parent = parent.token}};
    const call other{loop, by::index, {.label = "other"}};
    pass(1s);

    const pending_list listed = inspected->pending();
    REQUIRE(listed.total == 3);
    const pending_operation& first = listed.operations.at(0);
    CHECK(first.token == parent.token);
    CHECK(first.kind == (kind == by::index ? token_kind::index : token_kind::pointer));
    CHECK(first.label == "parent");
    CHECK(first.age == 3s);
    CHECK_FALSE(first.age_is_lower_bound);
    CHECK(first.time_left == 7s);
    CHECK_FALSE(first.parent);
    const pending_operation& second = listed.operations.at(1);
    CHECK(second.token == child.token);
    CHECK(second.age == 1s);
    CHECK(second.time_left == 7s);
    CHECK(second.parent == parent.token);
    CHECK_FALSE(listed.operations.at(2).time_left.is_set());

    CHECK(inspected->pending({.older_than = 3s}).total == 1);
    CHECK(inspected->pending({.older_than = 3001ms}).total == 0);
    CHECK(inspected->pending({.limit = 0}).total == 3);
    CHECK(inspected->pending({.limit = 1}).operations.at(0).token == parent.token);

    parent.complete(1);
    run();
    CHECK(inspected->pending().total == 2);
    CHECK_FALSE(inspected->pending().operations.at(0).parent);
}

TEST_CASE_METHOD(inspected_loop, "the tree puts children under their parents")
{
    inspect();
    const auto root = begin({.timeout = 10s, .label = "root"});
    const auto lone = begin({.label = "lone"});
    const auto child = begin({.timeout = 500ms, .parent = root.token(), .label = "child"});
    const auto sibling = begin({.parent = root.token()});
    const auto leaf = begin({.parent = child.token(), .label = "leaf"});
    pass(100ms);
    CHECK(to_tree(inspected->pending()) ==
          fmt::format("5 pending\n"
                      "{} index \"root\", age 100.0 ms, 9.9 s left\n"
                      "  {} index \"child\", age 100.0 ms, 400.0 ms left\n"
                      "    {} index \"leaf\", age 100.0 ms, 400.0 ms left\n"
                      "  {} index (unlabelled), age 100.0 ms, 9.9 s left\n"
                      "{} index \"lone\", age 100.0 ms, no deadline\n",
                      root.token(), child.token(), leaf.token(), sibling.token(), lone.token()));
}

TEST_CASE_METHOD(inspected_loop, "an operation from before the inspector has a least age")
{
    inspected.reset();
    const call parent{loop, GENERATE(by::index, by::pointer), {.label = "early"}};
    const call child{loop, by::index, {.parent = parent.token}};
    pass(1h);
    inspect();
    pass(2s);
    const pending_list listed = inspected->pending();
    REQUIRE(listed.total == 2);
    CHECK(listed.operations[0].age == 2s);
    CHECK(listed.operations[0].age_is_lower_bound);
    CHECK_THAT(
        to_tree(listed),
        contains(fmt::format("\"early\", age at least 2.0 s, no deadline\n  {}", child.token)));
}

TEST_CASE_METHOD(inspected_loop, "a handler that waits for its service is still pending")
{
    ticket<void> held = begin({.timeout = 1s});
    held.hold();
    const auto let_go = begin({.timeout = 1s});
    pass(2s);
    const pending_list listed = inspected->pending();
    REQUIRE(listed.total == 1);
    CHECK(listed.operations[0].token == held.token());
    CHECK(listed.operations[0].state == pending_state::stopping);
    CHECK_THAT(to_tree(listed), contains("timed_out but held by its service"));

    const auto cancelled = begin();
    loop.cancel(cancelled.token());
    CHECK(inspected->pending().operations.at(1).state == pending_state::ready);
}

TEST_CASE_METHOD(inspected_loop, "a chain a million deep gives a short tree")
{
    constexpr std::size_t depth = 1'000'000;
    inspect();
    const token root = begin().release();
    token last = root;
    for (std::size_t count = 1; count < depth; ++count) {
        last = begin({.parent = last}).release();
    }
    const std::string tree = to_tree(inspected->pending());
    CHECK(tree.starts_with(fmt::format("1000000 pending, of which the oldest 1000:\n{}", root)));
    CHECK(tree.ends_with("depth 999\n"));
    CHECK(tree.size() < 150'000);
    loop.cancel(root);
}

TEST_CASE("a tree of any depth is written without recursion")
{
    pending_list chain;
    chain.operations.resize(chain.total = 100'000);
    for (std::size_t row = 0; row < chain.total; ++row) {
        chain.operations[row].token = token::from_bits(row + 1);
        chain.operations[row].parent = token::from_bits(row);
    }
    const std::string tree = to_tree(chain);
    CHECK(tree.ends_with("depth 99999\n"));
    CHECK(tree.size() < 150 * chain.total);
}

TEST_CASE("an inspector changes no limit")
{
    manual_loop bounded{{.max_pending = 1}};
    std::optional<inspector> inspected{std::in_place, bounded.loop};
    const call admitted{bounded.loop, by::index};
    if (GENERATE(false, true)) {
        inspected.reset();
    }
    const call refused{bounded.loop, by::index};
    bounded.run();
    CHECK(admitted.size() == 0);
    CHECK(refused.only().error == errc::overloaded);

    bounded.loop.shutdown();
    bounded.run();
    inspected.reset();
    const call late{bounded.loop, by::index};
    bounded.run();
    CHECK(late.only().error == errc::shut_down);
}

TEST_CASE_METHOD(inspected_loop, "inspectors come and go under pending operations")
{
    CHECK_THROWS_AS(inspector{loop}, std::logic_error);
    inspect();
    call first{loop, by::pointer, {.label = "first"}};
    call second{loop, by::index, {.label = "second"}};
    pass(1s);
    inspected.reset();
    first.complete(1);
    run();
    CHECK(first.only().value == 1);

    inspect({.trace_capacity = 10, .metrics = true});
    CHECK(inspected->pending().operations.at(0).age == 1s);
    second.then = [&] {
        CHECK(inspected->metrics().by_label.at("second").total_latency == 1s);
        CHECK(inspected->trace().spans.empty());
        inspected.reset();
    };
    second.complete(2);
    run();
    CHECK_FALSE(inspected);
}

TEST_CASE("an inspector outlives its loop")
{
    manual_driver outside;
    std::optional<demultiplexer> loop{std::in_place, outside};
    const issuer handle = *loop;
    inspector inspected{*loop, {.trace_capacity = 10, .metrics = true}};
    inspected.watch(1s, [](const pending_list& /*overdue*/) { FAIL("nothing is overdue"); });
    const call finished{*loop, by::index, {.timeout = 0s, .label = "finished"}};
    call left{*loop, GENERATE(by::index, by::pointer)};
    outside.drive(*loop);
    loop.reset();

    left.work.default_label("too late");
    CHECK(inspected.pending().total == 0);
    CHECK(inspected.trace().spans.size() == 1);
    CHECK(inspected.metrics().by_label.size() == 1);
    CHECK(inspector{handle}.pending().total == 0);
}

} // namespace
} // namespace act::test
