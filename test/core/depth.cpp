#include "manual_loop.hpp"

#include <pthread.h>

namespace act::test {
namespace {

// The sanitizers multiply time and memory. Any recursion still overflows the stack at this depth.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr std::uint64_t depth = 100'000;
#else
constexpr std::uint64_t depth = 1'000'000;
#endif

void on_small_stack(std::function<void()> body)
{
    pthread_attr_t attributes;
    REQUIRE(pthread_attr_init(&attributes) == 0);
    REQUIRE(pthread_attr_setstacksize(&attributes, std::size_t{128} << 10) == 0);
    const auto enter = [](void* function) -> void* {
        (*static_cast<std::function<void()>*>(function))();
        return nullptr;
    };
    pthread_t thread{};
    REQUIRE(pthread_create(&thread, &attributes, enter, &body) == 0);
    pthread_join(thread, nullptr);
    pthread_attr_destroy(&attributes);
}

/// Extends a nested chain from `link`, and returns its innermost ticket.
ticket<int> nest(const issuer& loop, ticket<int> link, bool held)
{
    for (std::uint64_t count = 1; count < depth; ++count) {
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
        if (loop.stats().started < depth) {
            loop.start(record).complete(1);
        }
    }};
    loop.start(record).complete(1);
    on_small_stack([&] { run(); });
    CHECK(loop.stats().finished == depth);
}

TEST_CASE_METHOD(manual_loop, "cancelling a deep chain takes constant stack")
{
    call root{loop, by::index};
    const ticket<int> leaf = nest(loop, std::move(root.work), false);
    on_small_stack([&] { act_from(true, [&] { root.cancel(); }); });
    CHECK(leaf.stopped());
    CHECK(loop.stats().cancelled == depth);
}

TEST_CASE_METHOD(manual_loop, "hooks that each cancel the next operation take constant stack")
{
    token last;
    for (std::uint64_t count = 0; count < depth; ++count) {
        ticket<int> work = loop.start<int>([](event<int> /*done*/) {});
        work.on_cancel([this, last] { loop.cancel(last); });
        last = std::move(work).release();
    }
    on_small_stack([&] { act_from(true, [&] { loop.cancel(last); }); });
    CHECK(loop.stats().cancelled == depth);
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
