#include "shop.hpp"
#include "support/child_process.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>

namespace act::test {
namespace {

TEST_CASE_METHOD(loop_fixture, "a child's reference never completes an operation of its parent")
{
    const bool shares_key = GENERATE(false, true);
    registry_options chosen;
    if (shares_key) {
        chosen.keys = {registry::make_key()};
    }
    shop forked{loop, chosen};
    const reference earlier = forked.references.issue("orders", "earlier");
    const process_result child = run_forked([&] {
        const reference own = forked.references.issue("orders", "child");
        const bool usable = forked.references.token_of(own) && !forked.references.token_of(earlier);
        fmt::print("{}", usable ? own.text() : "");
        static_cast<void>(std::fflush(stdout));
    });
    REQUIRE(reference::parse(child.out));
    const reference later = forked.references.issue("orders", "parent");

    CHECK_FALSE(forked.references.token_of(child.out));
    CHECK(forked.references.complete(child.out, 1) ==
          (shares_key ? act::error{} : errc::bad_reference));
    CHECK_FALSE(forked.references.complete(earlier, 2));
    CHECK_FALSE(forked.references.complete(later, 3));
    run();
    std::string seen;
    for (const reference_event<int>& each : forked.events) {
        seen += fmt::format("{}={}{} ", each.cookie, each.value, each.maybe_replayed ? "?" : "");
    }
    CHECK(seen == std::string{shares_key ? "child=1? " : ""} + "earlier=2 parent=3 ");
}

TEST_CASE_METHOD(loop_fixture,
                 "a registration, its registry and its handler's state die in any order")
{
    std::array order{0, 1, 2};
    do {
        auto references = std::make_unique<registry>(loop);
        auto calls = std::make_unique<int>();
        registration object =
            references->add<int>("orders", [&count = *calls](event<int>) { ++count; });
        const reference answered = references->issue("orders", "");
        static_cast<void>(references->issue("orders", ""));
        CHECK_FALSE(references->complete(answered, 1));
        for (const int next : order) {
            next == 0 ? references.reset() : next == 1 ? calls.reset() : object.reset();
        }
        run();
        CHECK(loop.stats().pending == 0);
    } while (std::ranges::next_permutation(order).found);
}

} // namespace
} // namespace act::test
