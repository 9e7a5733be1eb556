#include "channel/read_file.hpp"

#include <act/core/error.hpp>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

namespace act::detail {

std::string read_file(const std::string& path)
{
    constexpr std::size_t largest_file = std::size_t{64} << 20;
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file{std::fopen(path.c_str(), "re"),
                                                               &std::fclose};
    std::string text;
    for (std::array<char, 4096> block{}; file && text.size() <= largest_file;) {
        const std::size_t size = std::fread(block.data(), 1, block.size(), file.get());
        text.append(block.data(), size);
        if (std::feof(file.get()) != 0) {
            return text;
        }
        if (std::ferror(file.get()) != 0) {
            break;
        }
    }
    throw system_error{{text.size() > largest_file ? EFBIG : errno, std::generic_category()}};
}

} // namespace act::detail
