// A label may be any bytes, and stays text in each output.

#include "inspected_loop.hpp"
#include "support/chrome_trace.hpp"
#include "support/promtool.hpp"

#include <sstream>

namespace act::test {
namespace {

using namespace std::string_literals;

TEST_CASE_METHOD(inspected_loop, "each format escapes a label in its own way")
{
    struct spelling {
        std::string bytes;
        std::string in_tree;
        std::string read_from_json;
        std::string in_metrics;
    };
    const std::string long_text(60, 'x');
    const std::vector<spelling> labels{
        {"a\"} 1\nb", R"(a\"} 1\nb)", "a\"} 1\nb", R"(a\"} 1\nb)"},
        {"end\\", R"(end\\)", "end\\", R"(end\\)"},
        {"\x1b[2J\r", R"(\x1b[2J\x0d)", "\x1b[2J\r", R"(\\x1b[2J\\x0d)"},
        {"nul\0!"s, R"(nul\x00!)", "nul\0!"s, R"(nul\\x00!)"},
        {"\xc2\x9b", R"(\xc2\x9b)", "\xc2\x9b", R"(\\xc2\\x9b)"},
        {"é€😀", "é€😀", "é€😀", "é€😀"},
        {"\xff\xc3(", R"(\xff\xc3()", R"(\xff\xc3()", R"(\\xff\\xc3()"},
        {"\xc0\xa2", R"(\xc0\xa2)", R"(\xc0\xa2)", R"(\\xc0\\xa2)"},
        {"\xed\xa0\x80", R"(\xed\xa0\x80)", R"(\xed\xa0\x80)", R"(\\xed\\xa0\\x80)"},
        {"\xf4\x90\x80\x80", R"(\xf4\x90\x80\x80)", R"(\xf4\x90\x80\x80)",
         R"(\\xf4\\x90\\x80\\x80)"},
        {"\xe2\x82", R"(\xe2\x82)", R"(\xe2\x82)", R"(\\xe2\\x82)"},
        {std::string(100'000, 'x'), long_text + "...", long_text + "...", long_text + "..."},
    };
    for (const spelling& each : labels) {
        ticket<void> work = begin();
        work.default_label("", each.bytes);
        CHECK_THAT(to_tree(inspected->pending()), contains('"' + each.in_tree + "\", age"));
        std::move(work).complete();
        run();
    }

    trace recorded = inspected->trace();
    recorded.name = labels[0].bytes;
    std::ostringstream json;
    write_chrome_trace(json, recorded, {.process_name = labels[6].bytes});
    const chrome_trace read{{json.str()}};
    const std::string text = to_prometheus(inspected->metrics());
    check_with_promtool(text);
    for (const spelling& each : labels) {
        CHECK(read.operations.count(each.read_from_json) == 1);
        CHECK_THAT(text, contains("_count{label=\"" + each.in_metrics + "\"} 1\n"));
    }
}

TEST_CASE_METHOD(inspected_loop, "labels that are spelt alike make one series")
{
    run_named("\xff");
    run_named("\\xff");
    CHECK_THAT(to_prometheus(inspected->metrics()), contains(R"(_count{label="\\xff"} 2)"));
}

} // namespace
} // namespace act::test
