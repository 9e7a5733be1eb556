#include "manual_loop.hpp"
#include "support/small_stack.hpp"

namespace act::test {
namespace {

/// Extends a nested chain from `link`, and returns its innermost ticket.
ticket<int> nest(const issuer& loop, ticket<int> link, bool held)
{
    for (std::uint64_t count = 1; count < overflowing_depth; ++count) {
        const options under{.parent = link.token()};
        link = loop.start<int>(
            [up = std::move(link)](event<int> done) mutable {
                std::move(up).forward(std::move(done));
            },
            under);
        if (held) {
            link.hold();
        }
    }
    return link;
}

} // namespace

TEST_CASE_METHOD(manual_loop, "a long run of immediate completions takes constant stack")
{
    operation<int> record{[&](event<int> /*done*/) {
        if (loop.stats().started < overflowing_depth) {
            loop.start(record).complete(1);
        }
    }};
    loop.start(record).complete(1);
    on_small_stack([&] { run(); });
    CHECK(loop.stats().finished == overflowing_depth);
}

TEST_CASE_METHOD(manual_loop, "cancelling a deep chain takes constant stack")
{
    call root{loop, by::index};
    const ticket<int> leaf = nest(loop, std::move(root.work), false);
    on_small_stack([&] { act_from(true, [&] { root.cancel(); }); });
    CHECK(leaf.stopped());
    CHECK(loop.stats().cancelled == overflowing_depth);
}

TEST_CASE_METHOD(manual_loop, "hooks that each cancel the next operation take constant stack")
{
    token last;
    for (std::uint64_t count = 0; count < overflowing_depth; ++count) {
        ticket<int> work = loop.start<int>([](event<int> /*done*/) {});
        work.on_cancel([this, last] { loop.cancel(last); });
        last = std::move(work).release();
    }
    on_small_stack([&] { act_from(true, [&] { loop.cancel(last); }); });
    CHECK(loop.stats().cancelled == overflowing_depth);
}

TEST_CASE("destroying a deep chain takes constant stack")
{
    manual_driver outside;
    std::optional<demultiplexer> loop{outside};
    const auto captured = std::make_shared<int>();
    ticket<int> root = loop->start<int>([captured](event<int> /*done*/) {});
    root.hold();
    ticket<int> leaf = nest(*loop, std::move(root), GENERATE(false, true));
    on_small_stack([&] {
        loop.reset();
        leaf = {};
    });
    CHECK(captured.use_count() == 1);
}

} // namespace act::test
