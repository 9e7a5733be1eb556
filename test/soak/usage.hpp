// What a process uses, as the kernel counts it.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstddef>

namespace act::soak {

[[nodiscard]] std::chrono::duration<double> cpu_time(pid_t process);
[[nodiscard]] std::size_t resident_bytes(pid_t process);
[[nodiscard]] std::size_t descriptors(pid_t process);

/// For this process and its children. Throws if the hard limit is lower.
void allow_descriptors(std::size_t count);

} // namespace act::soak
