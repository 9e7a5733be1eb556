#pragma once

#include "services/descriptor.hpp"

#include <act/core/ticket.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace act::detail {

enum class file_verb : std::uint8_t { open, read, write, sync, close };

/// One file operation, which may take several system calls. It makes none of them: a back end does,
/// and passes on each result in the kernel's form, with an error as a negative errno.
struct file_request {
    file_verb verb;
    std::shared_ptr<descriptor> target = {};

    // For a read or a write: what is still to do.
    std::uint64_t offset = 0;
    std::span<std::byte> buffer = {};
    std::size_t transferred = 0;
    /// Keeps the bytes of a write that was given them.
    std::shared_ptr<const void> owner = {};

    // For an open.
    std::string path = {};
    int flags = 0;
    unsigned mode = 0;

    /// How much of `buffer` the next call takes. A result must fit an int.
    [[nodiscard]] unsigned next_size() const noexcept
    {
        return static_cast<unsigned>(std::min(buffer.size(), std::size_t{1} << 30));
    }

    /// Takes in the result of a call, and says whether another is needed.
    [[nodiscard]] bool needs_another_call(int result) noexcept;

    /// Answers `work` with the result of the last call, or `-ECANCELED` if it stopped short.
    void finish(any_ticket work, int result) const noexcept;
};

} // namespace act::detail
