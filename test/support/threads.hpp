#pragma once

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>

namespace act::test {

inline std::ptrdiff_t thread_count()
{
    return std::ranges::distance(std::filesystem::directory_iterator{"/proc/self/task"});
}

/// Wait for this before a fork: a running thread can hold a lock, such as a sanitizer's, that the
/// child would never see released.
inline bool other_threads_sleep()
{
    const std::filesystem::directory_iterator threads{"/proc/self/task"};
    return std::ranges::all_of(threads, [](const std::filesystem::directory_entry& thread) {
        std::string status;
        std::getline(std::ifstream{thread.path() / "stat"}, status);
        return thread.path().filename() == std::to_string(::gettid()) ||
               status.find(") S") != std::string::npos;
    });
}

} // namespace act::test
