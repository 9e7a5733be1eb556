#pragma once

#include "harness/numbered_window.hpp"

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace bench::files {

inline constexpr std::size_t file_size = std::size_t{16} << 20;

struct load {
    std::size_t in_flight;
    std::size_t read_size;
    /// How much of the file is read. A small part stays in the processor's cache.
    std::size_t extent;
};

/// The path of a file in the page cache, in which every eight bytes hold their own offset.
const std::string& cached_file();

/// One read after another, at scattered offsets of the cached file.
class reader {
public:
    reader(numbered_window& reads, load shape)
        : reads_{&reads}, extent_{shape.extent}, words_(shape.read_size / sizeof(std::uint64_t))
    {
    }

    [[nodiscard]] std::span<std::byte> buffer()
    {
        return std::as_writable_bytes(std::span{words_});
    }

    /// Gives the offset of the next read.
    [[nodiscard]] std::uint64_t start();

    /// Checks what was read, and returns whether to read again.
    [[nodiscard]] bool finish(std::size_t size);

private:
    numbered_window* reads_;
    std::size_t extent_;
    std::vector<std::uint64_t> words_;
    std::uint64_t offset_ = 0;
};

} // namespace bench::files
