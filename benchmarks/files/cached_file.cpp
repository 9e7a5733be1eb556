#include "files/cached_file.hpp"

#include <cstdio>

namespace bench::files {

const std::string& cached_file()
{
    static const std::string path = [] {
        std::FILE* const unnamed = std::tmpfile(); // Open until the program ends.
        check(unnamed != nullptr, "cannot make a temporary file");
        for (std::uint64_t offset = 0; offset < file_size; offset += sizeof offset) {
            std::fwrite(&offset, sizeof offset, 1, unnamed);
        }
        check(std::fflush(unnamed) == 0, "cannot write a temporary file");
        return "/proc/self/fd/" + std::to_string(fileno(unnamed));
    }();
    return path;
}

std::uint64_t reader::start()
{
    constexpr std::uint64_t stride = 2'654'435'761;
    offset_ = reads_->start() * stride * buffer().size() % extent_;
    return offset_;
}

bool reader::finish(std::size_t size)
{
    check(size == buffer().size() && words_.front() == offset_ &&
              words_.back() == offset_ + size - sizeof offset_,
          "a read gave the wrong bytes");
    return reads_->finish();
}

} // namespace bench::files
