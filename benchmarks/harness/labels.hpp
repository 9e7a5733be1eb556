#pragma once

#include <cstddef>
#include <string>

namespace bench {

/// Such as `64`, `1024`, `30k` or `1m`.
std::string count_label(std::size_t count);

/// Such as `48B`, `16KiB` or `8MiB`.
std::string size_label(std::size_t bytes);

} // namespace bench
