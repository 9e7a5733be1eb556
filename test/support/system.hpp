// What a test asks of the operating system: descriptors, folders and ports.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>

namespace act::test {

/// How many descriptors this process has open. Compare two counts to find a leak.
std::size_t open_descriptors();

/// A loopback TCP port for a server that sets SO_REUSEADDR. For a minute the kernel gives it to
/// nobody who asks for port 0. Prefer that where a server allows it.
std::uint16_t free_port();

/// A new, empty folder, removed with its contents on destruction.
class temporary_folder {
public:
    temporary_folder();
    temporary_folder(const temporary_folder&) = delete;
    temporary_folder& operator=(const temporary_folder&) = delete;
    ~temporary_folder();

    [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }

private:
    std::filesystem::path path_;
};

} // namespace act::test
