// Operations that are made of others: chains and combinators, with no I/O. The whole has a
// deadline, and the work at the bottom is one `asio::post`.

#include "harness/suite.hpp"

#include "compose/contenders.hpp"

#include <fmt/format.h>

#include <cstddef>
#include <initializer_list>

namespace bench {
namespace {

using compose::shape;

benchmark_case composed_case(const char* name, const char* parts, shape form, std::size_t size)
{
    const auto timed = [=](auto* contender) {
        return nanoseconds_each([=](trial& run) { contender(run, form, size); });
    };
    benchmark_case composed{
        .name = fmt::format("{}-{}", name, size),
        .description = fmt::format("{}: {}; {} in flight", parts, size, compose::in_flight),
        .unit = unit::nanoseconds,
        .act = {{"act", timed(compose::with_act)}},
        .peers = {{"plain Asio", timed(compose::by_hand)}}};
    if (compose::has_cancellable(form, size)) {
        composed.peers.push_back({"cancellable Asio", timed(compose::cancellably)});
    }
    return composed;
}

} // namespace

suite make_suite()
{
    suite all{.name = "compose", .cases = {}};
    const auto add = [&](const char* name, const char* parts, shape form,
                         std::initializer_list<std::size_t> sizes) {
        for (const auto size : sizes) {
            all.cases.push_back(composed_case(name, parts, form, size));
        }
    };
    add("nested", "layers that each start a child", shape::nested, {1, 2, 4, 8});
    add("forwarded", "layers that each post the work on", shape::forwarded, {1, 8});
    add("all", "children that are all awaited", shape::all, {2, 64});
    add("first", "children that race", shape::first, {2, 8});
    add("retry", "attempts, of which the last succeeds", shape::retry, {1, 3});
    add("hedge", "attempts allowed, of which one is needed", shape::hedge, {2});
    return all;
}

} // namespace bench
