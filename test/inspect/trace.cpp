#include "inspected_loop.hpp"
#include "support/child_process.hpp"
#include "support/chrome_trace.hpp"
#include "support/fixture.hpp"

#include <iostream>
#include <sstream>

namespace act::test {
namespace {

std::string json_of(std::span<const trace> loops, const trace_format& format = {})
{
    std::ostringstream out;
    write_chrome_trace(out, loops, format);
    return out.str();
}

TEST_CASE_METHOD(inspected_loop,
                 "arrows join start to end and parent to child, even at one instant")
{
    auto parent = begin({.label = "parent"});
    const auto stuck = begin({.label = "stuck"});
    auto first = begin({.parent = parent.token(), .label = "first"});
    const parent_scope implicit{loop, parent.token()};
    const auto second = begin({.timeout = 0s, .label = "second"});
    const token issued = parent.token();
    std::move(first).complete();
    pass(GENERATE(0s, 2s));
    std::move(parent).fail(explain(errc::failed, "why"));
    run();

    const chrome_trace read{{json_of(std::array{inspected->trace()})}};
    CHECK(read.arrows == std::multiset<chrome_trace::arrow>{
                             {"child", "parent", "first"},
                             {"child", "parent", "second"},
                             {"completion", "parent", "parent: failed"},
                             {"completion", "first", "first: ok"},
                             {"completion", "second", "second: timed_out"},
                         });
    CHECK(read.argument("parent", "token") == fmt::format("{}", issued));
    CHECK(read.argument("first", "parent") == read.argument("parent", "span"));
    CHECK(read.argument("second", "trace") == read.argument("parent", "trace"));
    CHECK(read.argument("stuck", "trace") != read.argument("parent", "trace"));
    CHECK(read.argument("stuck", "outcome") == "pending");
    CHECK(read.open == std::set<std::string>{read.operation("stuck").at("id").get<std::string>()});
}

TEST_CASE_METHOD(inspected_loop, "the ring keeps the latest spans, and no arrow loses an end")
{
    inspect({.trace_capacity = 3});
    auto parent = begin({.label = "parent"});
    auto child = begin({.parent = parent.token(), .label = "child"});
    std::move(parent).complete();
    for (const std::string_view name : {"a", "b", "c", "d"}) {
        run_named(name);
    }
    std::move(child).complete();
    run();

    const trace recorded = inspected->trace();
    CHECK(recorded.dropped == 3);
    REQUIRE(recorded.spans.size() == 3);
    CHECK(recorded.spans[0].label + recorded.spans[1].label + recorded.spans[2].label == "cdchild");
    CHECK(chrome_trace{{json_of({&recorded, 1})}}.arrows.size() == 3);

    const std::array pending{begin(), begin(), begin(), begin()};
    CHECK(inspected->trace().spans.size() == 6);
    CHECK(inspected->trace().dropped == 4);
}

TEST_CASE_METHOD(inspected_loop, "a trace's times are the loop's, or count from a given origin")
{
    outside.time = time_point{100s + 1500ns};
    run_named("timed");
    const trace recorded = inspected->trace();
    const auto start_from = [&](const trace_format& format) {
        return chrome_trace{{json_of({&recorded, 1}, format)}}
            .operation("timed")
            .at("ts")
            .get<double>();
    };
    CHECK(start_from({}) == 100'000'001.5);
    CHECK(start_from({.origin = recorded.epoch + 99s}) == 1'000'001.5);
    CHECK(start_from({.origin = recorded.epoch + 101s}) == 0);
    const std::string early = json_of({&recorded, 1}, {.origin = recorded.epoch + 101s});
    CHECK_THAT(early, !contains(R"("ts":-)"));
    CHECK_THAT(early, contains(R"("started_before_origin_ns":999998500,"duration_ns":0)"));
    CHECK(chrome_trace{{early}}.arrows.size() == 1);
    CHECK(std::chrono::abs(std::chrono::system_clock::now() - (recorded.epoch + 100s)) < 1h);
}

TEST_CASE_METHOD(loop_fixture, "a trace follows a relay to another loop")
{
    const proactor other{io};
    const inspector here{loop, {.trace_capacity = 10}};
    const inspector there{other, {.trace_capacity = 10}};
    relay(loop.start<int>(recorder<int>{}, {.label = "here"}), other, [](ticket<int> work) {
        work.default_label("there");
        std::move(work).complete(1);
    });
    run();
    const chrome_trace read{{json_of(std::array{here.trace(), there.trace()})}};
    CHECK(read.arrows.contains({"remote child", "here", "there"}));
    CHECK(read.argument("here", "trace") == read.argument("there", "trace"));
    CHECK(read.operation("here").at("tid") != read.operation("there").at("tid"));
}

TEST_CASE("a trace keeps its epoch once the proactor is gone")
{
    asio::io_context io;
    std::optional<proactor> loop{std::in_place, io};
    const inspector inspected{*loop, {.trace_capacity = 10}};
    const auto epoch = inspected.trace().epoch;
    loop.reset();
    CHECK((inspected.trace().epoch - epoch).count() == 0);
}

TEST_CASE_METHOD(loop_fixture, "the child of a fork does not repeat its parent's span ids")
{
    const inspector inspected{loop, {.trace_capacity = 10}};
    const auto next_id = [&] {
        const ticket<void> work = loop.start<void>(recorder<void>{});
        return std::to_string(inspected.trace().spans.at(0).id);
    };
    const process_result child = run_forked([&] { std::cerr << next_id(); });
    CHECK(child.exit_code == 0);
    CHECK(child.err != next_id());
    run();
}

} // namespace
} // namespace act::test
