#include "harness/labels.hpp"

#include <array>

namespace bench {
namespace {

std::string scaled(std::size_t number, std::size_t step, std::array<const char*, 3> suffixes)
{
    std::size_t steps = 0;
    for (; number > 0 && number % step == 0 && steps + 1 < suffixes.size(); ++steps) {
        number /= step;
    }
    return std::to_string(number) + suffixes[steps];
}

} // namespace

std::string count_label(std::size_t count)
{
    return scaled(count, 1000, {"", "k", "m"});
}

std::string size_label(std::size_t bytes)
{
    return scaled(bytes, 1024, {"B", "KiB", "MiB"});
}

} // namespace bench
