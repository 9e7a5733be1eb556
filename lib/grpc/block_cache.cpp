#include "grpc/block_cache.hpp"

#include <malloc.h>

#include <array>
#include <cstdlib>
#include <new>
#include <utility>

// NOLINTBEGIN(*-no-malloc): it stands in for malloc.
namespace act::grpc::detail {
namespace {

constexpr std::size_t grain = 32;
constexpr std::size_t size_classes = 33;

#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t most_cached = 0; // A block in the cache would hide a use after its end.
#else
constexpr std::size_t most_cached = 2 << 20;
#endif

struct free_block {
    free_block* next;
};

/// It has no destructor, so it can still be used while a thread's other objects are destroyed.
struct cache {
    /// A block of class `n` has at least `n * grain` bytes.
    std::array<free_block*, size_classes> free{};
    std::size_t room = 0;
    bool has_begun = false;
};

constinit thread_local cache own_cache;

struct cache_closer {
    cache_closer() noexcept { own_cache.room = most_cached; }
    cache_closer(const cache_closer&) = delete;
    cache_closer& operator=(const cache_closer&) = delete;

    ~cache_closer()
    {
        own_cache.room = 0;
        for (free_block*& first : own_cache.free) {
            while (first != nullptr) {
                std::free(std::exchange(first, first->next));
            }
        }
    }
};

} // namespace

void* take_block(std::size_t size) noexcept
{
    if (size > (size_classes - 1) * grain) {
        return std::malloc(size);
    }
    const std::size_t size_class = size == 0 ? 1 : (size + grain - 1) / grain;
    cache& own = own_cache;
    free_block*& first = own.free[size_class];
    if (first == nullptr) {
        return std::malloc(size_class * grain);
    }
    own.room += size_class * grain;
    return std::exchange(first, first->next);
}

void give_block(void* block) noexcept
{
    cache& own = own_cache;
    if (!std::exchange(own.has_begun, true)) [[unlikely]] {
        thread_local const cache_closer closer;
    }
    const std::size_t size_class = ::malloc_usable_size(block) / grain;
    if (size_class == 0 || size_class >= size_classes || own.room < size_class * grain) {
        std::free(block);
        return;
    }
    own.room -= size_class * grain;
    own.free[size_class] = new (block) free_block{own.free[size_class]};
}

nghttp2_mem cached_memory() noexcept
{
    return {.mem_user_data = nullptr,
            .malloc = [](std::size_t size, void* /*unused*/) { return take_block(size); },
            .free = [](void* block, void* /*unused*/) { give_block(block); },
            .calloc = [](std::size_t count, std::size_t size,
                         void* /*unused*/) { return std::calloc(count, size); },
            .realloc = [](void* block, std::size_t size,
                          void* /*unused*/) { return std::realloc(block, size); }};
}

} // namespace act::grpc::detail
// NOLINTEND(*-no-malloc)
