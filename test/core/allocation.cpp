#include "manual_loop.hpp"

#include <array>
#include <cstdlib>
#include <new>

namespace {
thread_local std::size_t allocations = 0;
} // namespace

// A sanitizer keeps its own operator new, and with it its checks, and reports each allocation.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
extern "C" void __sanitizer_malloc_hook(const volatile void* /*block*/, std::size_t /*size*/)
{
    ++allocations;
}
#else
#define ACT_TEST_OWNS_NEW
namespace {
thread_local bool memory_is_gone = false;
} // namespace

[[gnu::noinline]] void* operator new(std::size_t size)
{
    ++allocations;
    void* const block = memory_is_gone ? nullptr : std::malloc(size);
    return block != nullptr ? block : throw std::bad_alloc{};
}

[[gnu::noinline]] void operator delete(void* block) noexcept
{
    std::free(block);
}

[[gnu::noinline]] void operator delete(void* block, std::size_t /*size*/) noexcept
{
    std::free(block);
}
#endif

namespace act::test {

TEST_CASE_METHOD(manual_loop, "a warm loop does not allocate")
{
    detail::group_state owner{loop};
    const auto large_handler = [ballast = std::array<char, 200>{}](event<int> /*done*/) {
        static_cast<void>(ballast);
    };
    operation<int> record{large_handler};
    const auto allocations_in_round = [&] {
        const std::size_t before = allocations;
        ticket<int> parent = loop.start<int>(large_handler, {.timeout = 1s, .label = "parent"});
        ticket<int> child =
            loop.start<int>(large_handler, {.parent = parent.token(), .group = owner});
        child.on_cancel([&] { child = {}; });
        loop.start(record, {.timeout = 1s}).complete(1);
        pass(2s);
        std::move(parent).complete(1);
        run();
        return allocations - before;
    };
    CHECK(allocations_in_round() > 0);
    for (int round = 0; round < 300; ++round) {
        REQUIRE(allocations_in_round() == 0);
    }
}

#ifdef ACT_TEST_OWNS_NEW
TEST_CASE_METHOD(manual_loop, "a start that runs out of memory throws, and starts nothing")
{
    detail::group_state owner{loop};
    const recorder<int> seen;
    operation<int> record{seen};
    const ticket<int> parent = loop.start<int>([](event<int> /*done*/) {});
    const options chosen{.timeout = 1s, .parent = parent.token(), .group = owner};
    const bool by_pointer = GENERATE(false, true);
    bool thrown = false;
    memory_is_gone = true;
    try {
        static_cast<void>(by_pointer ? loop.start(record, chosen) : loop.start<int>(seen, chosen));
    } catch (const std::bad_alloc&) {
        thrown = true;
    }
    memory_is_gone = false;
    CHECK(thrown);
    CHECK(loop.stats().pending == 1);
    CHECK(owner.empty());
    CHECK_FALSE(record.in_flight());
    pass(2s);
    CHECK(seen.size() == 0);
}
#endif

} // namespace act::test
