#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <new>
#include <utility>
#include <vector>

namespace act::detail {

/// Recycles small blocks for one thread, so that a warm loop does not allocate. The size class is
/// known at compile time, which makes this several times quicker than a `std::pmr` pool.
class block_pool {
public:
    template <class T>
    [[nodiscard]] void* allocate()
    {
        if constexpr (is_pooled<T>) {
            free_block*& first = free_[size_class<T>];
            if (first == nullptr) [[unlikely]] {
                return carve((size_class<T> + 1) * grain);
            }
            __builtin_prefetch(first->next);
            return std::exchange(first, first->next);
        } else {
            return std::allocator<T>{}.allocate(1);
        }
    }

    template <class T>
    void deallocate(void* block) noexcept
    {
        if constexpr (is_pooled<T>) {
            free_[size_class<T>] = new (block) free_block{free_[size_class<T>]};
        } else {
            std::allocator<T>{}.deallocate(static_cast<T*>(block), 1);
        }
    }

    template <class T, class... Args>
    [[nodiscard]] T* make(Args&&... args)
    {
        void* const block = allocate<T>();
        try {
            return new (block) T(std::forward<Args>(args)...);
        } catch (...) {
            deallocate<T>(block);
            throw;
        }
    }

    template <class T>
    void destroy(T* object) noexcept
    {
        object->~T();
        deallocate<T>(object);
    }

    /// Frees the chunks that have no block in use, unless the pool is small.
    void release_spare_memory();

    [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }

private:
    static constexpr std::size_t grain = 16;
    static constexpr std::size_t largest = 1024;

    template <class T>
    static constexpr bool is_pooled = sizeof(T) <= largest && alignof(T) <= grain;

    template <class T>
    static constexpr std::size_t size_class = (sizeof(T) - 1) / grain;

    struct free_block {
        free_block* next;
    };

    static_assert(grain <= __STDCPP_DEFAULT_NEW_ALIGNMENT__);

    struct owned_chunk {
        std::unique_ptr<std::byte[]> memory; // NOLINT(*-avoid-c-arrays): it is not initialised.
        std::size_t size = 0;
        /// How many blocks were cut from it.
        std::size_t blocks = 0;
    };

    void* carve(std::size_t size);

    std::array<free_block*, largest / grain> free_{};
    std::vector<owned_chunk> chunks_;
    std::size_t capacity_ = 0;
    /// The bytes at the end of the last chunk that are yet to be cut.
    std::size_t uncut_ = 0;
};

} // namespace act::detail
