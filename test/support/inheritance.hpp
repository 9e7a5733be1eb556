// What a child process would inherit.
#pragma once

#include <fcntl.h>

#include <algorithm>
#include <filesystem>
#include <string>

namespace act::test {

/// How many open descriptors are not close-on-exec.
inline std::size_t inheritable_descriptors()
{
    return static_cast<std::size_t>(std::ranges::count_if(
        std::filesystem::directory_iterator{"/proc/self/fd"}, [](const auto& entry) {
            return ::fcntl(std::stoi(entry.path().filename()), F_GETFD) == 0;
        }));
}

} // namespace act::test
