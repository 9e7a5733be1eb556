#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

namespace act {

namespace detail {
class descriptor;
}

enum class file_access : std::uint8_t { read, write, read_write };

struct open_options {
    file_access access = file_access::read;
    /// Makes the file if it is missing.
    bool create = false;
    /// Makes the file, and fails if it exists.
    bool exclusive = false;
    /// Empties the file. It needs write access.
    bool truncate = false;
    /// For a file that is made, less the umask.
    std::filesystem::perms permissions{0666};
};

/// An open file, for a `file_service`. It may be moved or destroyed at any time, on any thread: its
/// descriptor stays open until the operations that were started on it have ended.
class file {
public:
    file() noexcept = default;

    /// Takes over `descriptor`, which should be able to seek.
    explicit file(int descriptor);

    file(file&&) noexcept = default;
    file& operator=(file&&) noexcept = default;

    [[nodiscard]] bool is_open() const noexcept { return descriptor_ != nullptr; }

    /// -1 unless it is open.
    [[nodiscard]] int native_handle() const noexcept;

private:
    friend class file_service;

    std::shared_ptr<detail::descriptor> descriptor_;
};

} // namespace act
