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
[[gnu::noinline]] void* operator new(std::size_t size)
{
    ++allocations;
    void* const block = std::malloc(size);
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
    detail::group_state owner{loop.state()};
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

} // namespace act::test
