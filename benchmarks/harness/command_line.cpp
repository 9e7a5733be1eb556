#include "harness/command_line.hpp"

#include <cxxopts.hpp>
#include <fmt/format.h>

#include <stdexcept>

namespace bench {
namespace {

constexpr schedule quick_plan{.rounds = 3, .length = seconds{0.04}};

cxxopts::Options describe_flags(const char* program)
{
    cxxopts::Options flags{program, "Races act against its peers in interleaved rounds."};
    auto add = flags.set_width(100).add_options();
    add("filter", "Run only what has one of these texts in its SUITE/CASE/CONTENDER",
        cxxopts::value<std::vector<std::string>>(), "TEXT,...");
    add("quick", "Fewer and shorter rounds, for rough figures");
    add("rounds", fmt::format("Rounds to take the median of (default {})", settings{}.plan.rounds),
        cxxopts::value<std::size_t>(), "N");
    add("json", "Write the results to this file too", cxxopts::value<std::string>(), "FILE");
    add("list", "Name what would run, and run nothing");
    add("h,help", "Show this help");
    return flags;
}

} // namespace

std::optional<settings> parse_command_line(int argc, const char* const* argv)
{
    auto flags = describe_flags(*argv);
    const auto given = flags.parse(argc, argv);
    if (given["help"].as<bool>()) {
        fmt::print("{}", flags.help());
        return std::nullopt;
    }
    if (!given.unmatched().empty()) {
        throw std::invalid_argument{"unexpected argument '" + given.unmatched().front() + "'"};
    }

    settings chosen;
    chosen.list = given["list"].as<bool>();
    if (given["quick"].as<bool>()) {
        chosen.plan = quick_plan;
    }
    if (given.count("rounds") > 0) {
        chosen.plan.rounds = given["rounds"].as<std::size_t>();
    }
    if (chosen.plan.rounds == 0) {
        throw std::invalid_argument{"--rounds must be at least 1"};
    }
    if (given.count("filter") > 0) {
        chosen.filters = given["filter"].as<std::vector<std::string>>();
    }
    if (given.count("json") > 0) {
        chosen.json_file = given["json"].as<std::string>();
    }
    return chosen;
}

} // namespace bench
