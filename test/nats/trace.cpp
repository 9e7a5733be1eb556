#include "fixture.hpp"

#include <act/inspect.hpp>

namespace act::test {
namespace {

TEST_CASE_METHOD(shop_fixture, "a trace follows a call across the broker")
{
    const inspector inspected{loop, {.trace_capacity = 10}};
    REQUIRE_FALSE(call(client, "echo", args(1)).error);
    const std::vector<trace_span> spans = inspected.trace().spans;
    REQUIRE(spans.size() >= 2);
    const trace_span& served = spans[0];
    const trace_span& called = spans[1];
    CHECK(served.label == "serve echo");
    CHECK(called.label == "call echo");
    CHECK(served.trace == called.trace);
    CHECK(served.parent == called.id);
    CHECK(served.parent_is_remote);
}

} // namespace
} // namespace act::test
