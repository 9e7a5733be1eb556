// libFuzzer's entry points: fuzzer --target=NAME [libFuzzer's arguments]. See scripts/fuzz.

#include "targets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <span>

namespace {

const act::fuzz::target* chosen = nullptr;

} // namespace

// libFuzzer passes over arguments that start with two dashes.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments)
{
    const std::span given{*arguments, static_cast<std::size_t>(*count)};
    for (const act::fuzz::target& candidate : act::fuzz::targets) {
        if (std::ranges::count(given, fmt::format("--target={}", candidate.name)) != 0) {
            chosen = &candidate;
            return 0;
        }
    }
    fmt::print(stderr, "give --target=NAME, where NAME is a folder of fuzz/corpus\n");
    std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size)
{
    chosen->run({reinterpret_cast<const char*>(bytes), size});
    return 0;
}
