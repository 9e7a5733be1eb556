#include "support/catch.hpp"
#include "support/child_process.hpp"

#include <set>
#include <string>
#include <utility>

namespace act::test {
namespace {

std::string simulation_of(int seed, int seeds, const std::string& verbose = "false")
{
    // Unoptimised and under a sanitizer, a seed takes a hundred times as long.
    constexpr std::chrono::minutes patience{4};
    const std::string program = ACT_SAMPLES_DIR "/simulate";
    const process_result result = run_process({program, "--seed", std::to_string(seed), "--seeds",
                                               std::to_string(seeds), "--verbose=" + verbose},
                                              patience);
    REQUIRE(result.err.empty());
    REQUIRE(result.exit_code == 0);
    return result.out;
}

std::string simulation_line(const std::string& report, const std::string& start)
{
    const std::size_t at = ('\n' + report).find('\n' + start);
    REQUIRE(at != std::string::npos);
    return report.substr(at, report.find('\n', at) - at);
}

} // namespace

TEST_CASE("simulate finds no breach in 300 seeds, and reaches the rare outcomes")
{
    const std::string report = simulation_of(GENERATE(1, 101, 201), 100);
    for (const auto& [subject, outcome] : {
             std::pair{"call:", "abandoned"},
             {"annex call:", "disconnected"},
             {"call:", "overloaded"},
             {"cancel:", "too late"},
             {"chained call:", "disconnected"},
             {"completion:", "stale"},
             {"connection:", "timed out"},
             {"coroutine:", "cancelled"},
             {"hedge:", " ok"},
             {"job:", "after a restart"},
             {"move:", "crash"},
             {"move:", "destroy a client"},
             {"move:", "destroy a group"},
             {"move:", "destroy a server"},
             {"move:", "inside a handler"},
             {"network:", "full buffers"},
             {"reduce:", " ok"},
             {"retry:", "timed out"},
             {"stream:", "shut down"},
             {"subscription:", "gaps"},
         }) {
        CHECK_THAT(simulation_line(report, subject), contains(outcome));
    }
}

TEST_CASE("simulate replays a seed exactly in another process, and other seeds differ")
{
    std::set<std::string> digests;
    for (int seed = 1; seed <= 10; ++seed) {
        const std::string first = simulation_of(seed, 3, "true");
        CHECK(simulation_of(seed, 3, "true") == first);
        digests.insert(simulation_line(first, "digest "));
    }
    CHECK(digests.size() == 10);
}

} // namespace act::test
