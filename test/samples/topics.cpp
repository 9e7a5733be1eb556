#include "support/catch.hpp"
#include "support/child_process.hpp"

#include <sstream>

namespace act::test {
namespace {

constexpr auto topics_sample = ACT_SAMPLES_DIR "/topics";

void check_viewers_saw_200(const process_result& viewers)
{
    CHECK(viewers.exit_code == 0);
    CHECK(viewers.err.empty());
    CHECK_THAT(viewers.out, contains("recorder: 200 frames, 0 dropped\n"));
    std::istringstream display{viewers.out.substr(viewers.out.find("display: "))};
    std::string word;
    int shown = 0;
    int dropped = 0;
    display >> word >> shown >> word >> dropped;
    CHECK(shown + dropped == 200);
}

} // namespace

TEST_CASE("topics accounts for every frame in one process")
{
    check_viewers_saw_200(run_process({topics_sample, "--count", "200"}));
}

TEST_CASE("topics accounts for every frame across two processes")
{
    child_process camera{{topics_sample, "--listen", "127.0.0.1:0", "--count", "200"}};
    const std::string line = camera.read_line();
    check_viewers_saw_200(
        run_process({topics_sample, "--connect", line.substr(line.rfind(' ') + 1)}));
    CHECK(camera.wait().exit_code == 0);
}

} // namespace act::test
