#include "support/catch.hpp"
#include "support/child_process.hpp"

namespace act::test {

TEST_CASE("completion_queue streams every number to its drainer")
{
    const std::string count = GENERATE("0", "5000");
    const process_result ran = run_process({ACT_SAMPLES_DIR "/completion_queue", "--count", count});
    CHECK(ran.exit_code == 0);
    CHECK(ran.out.starts_with(count + " numbers in order and 1 timeout"));
    CHECK(ran.err.empty());
}

} // namespace act::test
