// Runs every target on its folder of a corpus, with no fuzzing engine: fuzz_replay CORPUS

#include "targets.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <vector>

int main(int count, char** arguments)
{
    if (count != 2) {
        fmt::print(stderr, "usage: fuzz_replay CORPUS\n");
        return 2;
    }
    for (const act::fuzz::target& target : act::fuzz::targets) {
        const auto folder = std::filesystem::path{arguments[1]} / target.name;
        if (!std::filesystem::exists(folder) || std::filesystem::is_empty(folder)) {
            fmt::print(stderr, "{} has no inputs\n", folder.string());
            return 1;
        }
        for (const auto& entry : std::filesystem::directory_iterator{folder}) {
            fmt::print(stderr, "{}\n", entry.path().string()); // First, as a breach aborts.
            std::ifstream file{entry.path(), std::ios::binary};
            const std::vector<char> input(std::istreambuf_iterator<char>{file}, {});
            target.run({input.data(), input.size()});
        }
    }
    return 0;
}
