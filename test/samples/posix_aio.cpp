#include "support/catch.hpp"
#include "support/child_process.hpp"
#include "support/system.hpp"

#include <fmt/format.h>

#include <fstream>

// glibc starts its notification threads behind ThreadSanitizer's back, which crashes on them. The
// bridge's own tests cover its threading.
#ifndef __SANITIZE_THREAD__

namespace act::test {
namespace {

process_result count_with_aio(const std::string& path)
{
    return run_process({ACT_SAMPLES_DIR "/posix_aio", "--file", path});
}

TEST_CASE("posix_aio: every token comes back from aio_read")
{
    const temporary_folder folder;
    const int lines = GENERATE(0, 1, 200'000);
    {
        std::ofstream text{folder.path() / "text"};
        for (int line = 0; line < lines; ++line) {
            text << "ten bytes\n";
        }
    }
    const process_result counted = count_with_aio(folder.path() / "text");
    CHECK(counted.err.empty());
    CHECK(counted.out == fmt::format("{} bytes, {} lines\n", lines * 10, lines));
}

TEST_CASE("posix_aio: the library's error reaches the handler")
{
    const temporary_folder folder;
    const process_result counted = count_with_aio(folder.path());
    CHECK(counted.exit_code == 1);
    CHECK_THAT(counted.err, contains("Is a directory"));
}

} // namespace
} // namespace act::test

#endif
