// Replaces the global allocation functions. The array and nothrow forms call the ones here.

#include "memory/heap.hpp"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

#include <malloc.h>

namespace {

std::atomic<std::size_t> allocation_count{0};

} // namespace

double bench::heap::allocations()
{
    return static_cast<double>(allocation_count);
}

double bench::heap::bytes_in_use()
{
    const auto totals = mallinfo2();
    return static_cast<double>(totals.uordblks + totals.hblkhd);
}

// Asio takes the memory for its handlers from here, and not from `operator new`.
extern "C" void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept
{
    ++allocation_count;
    return memalign(alignment, size);
}

void* operator new(std::size_t size, std::align_val_t alignment)
{
    void* block =
        aligned_alloc(static_cast<std::size_t>(alignment), std::max<std::size_t>(size, 1));
    if (block == nullptr) {
        throw std::bad_alloc{};
    }
    return block;
}

void* operator new(std::size_t size)
{
    return operator new(size, std::align_val_t{alignof(std::max_align_t)});
}

void operator delete(void* block) noexcept
{
    std::free(block);
}

void operator delete(void* block, std::size_t /*size*/) noexcept
{
    std::free(block);
}

void operator delete(void* block, std::align_val_t /*alignment*/) noexcept
{
    std::free(block);
}

void operator delete(void* block, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept
{
    std::free(block);
}
