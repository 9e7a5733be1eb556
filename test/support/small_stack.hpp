// For tests that something takes constant stack.
#pragma once

#include "catch.hpp"

#include <pthread.h>

#include <cstdint>
#include <functional>

namespace act::test {

// The sanitizers multiply time and memory. Any recursion still overflows the stack at this depth.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr std::uint64_t overflowing_depth = 100'000;
#else
inline constexpr std::uint64_t overflowing_depth = 1'000'000;
#endif

inline void on_small_stack(std::function<void()> body)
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

} // namespace act::test
