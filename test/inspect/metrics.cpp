#include "inspected_loop.hpp"
#include "support/promtool.hpp"

namespace act::test {
namespace {

TEST_CASE_METHOD(inspected_loop, "metrics count outcomes and latencies by label")
{
    check_with_promtool(to_prometheus(inspected->metrics()));
    auto quick = begin({.label = "work"});
    auto late = begin({.timeout = 1s, .label = "work"});
    auto slow = begin({.label = "work"});
    const auto stuck = begin();
    static_cast<void>(begin());
    pass(1ms);
    std::move(quick).complete();
    pass(1999ms);
    std::move(late).complete();
    pass(1h - 2s);
    std::move(slow).fail(std::make_error_code(std::errc::broken_pipe));
    run();

    const std::string text = to_prometheus(inspected->metrics());
    check_with_promtool(text);
    for (const std::string_view line : {
             R"(act_pending_operations 1)",
             R"(act_stale_completions_total 1)",
             R"(act_operations_total{label="work",outcome="ok"} 1)",
             R"(act_operations_total{label="work",outcome="timed_out"} 1)",
             R"(act_operations_total{label="work",outcome="failed"} 1)",
             R"x(act_operations_total{label="(unlabelled)",outcome="abandoned"} 1)x",
             R"(act_operation_duration_seconds_bucket{label="work",le="0.0005"} 0)",
             R"(act_operation_duration_seconds_bucket{label="work",le="0.001"} 1)",
             R"(act_operation_duration_seconds_bucket{label="work",le="2.5"} 2)",
             R"(act_operation_duration_seconds_bucket{label="work",le="300"} 2)",
             R"(act_operation_duration_seconds_bucket{label="work",le="+Inf"} 3)",
             R"(act_operation_duration_seconds_sum{label="work"} 3602.001)",
             R"(act_operation_duration_seconds_count{label="work"} 3)",
         }) {
        CHECK_THAT(text, contains(fmt::format("\n{}\n", line)));
    }
    CHECK(run_promtool(text + "act_operations_total{label=\"a\"b\"} 1\n").exit_code != 0);

    metrics twice = inspected->metrics();
    twice += inspected->metrics();
    CHECK_THAT(to_prometheus(twice), contains("_count{label=\"work\"} 6\n") &&
                                         contains("outcome=\"ok\"} 2\n") &&
                                         contains("act_pending_operations 2\n"));
}

TEST_CASE_METHOD(inspected_loop, "run-time labels beyond the limit share one series")
{
    inspect({.metrics = true, .max_labels = 2});
    run_named("misspelt", errc::unknown_method);
    for (int count = 0; count < 100; ++count) {
        run_named(std::to_string(count));
    }
    run_named("1");
    begin({.label = "literal"}).complete();
    run();
    auto counted = inspected->metrics().by_label;
    CHECK(counted.size() == 4);
    CHECK(counted.at("1").outcomes[errc{}] == 2);
    CHECK(counted.at("(other)").outcomes[errc{}] == 98);
    CHECK(counted.at("(other)").outcomes[errc::unknown_method] == 1);
    CHECK(counted.contains("literal"));
}

} // namespace
} // namespace act::test
