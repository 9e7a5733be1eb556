#include "harness/command_line.hpp"
#include "harness/report.hpp"
#include "harness/runner.hpp"
#include "harness/suite.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <iostream>
#include <system_error>
#include <utility>

namespace bench {
namespace {

// A status of its own lets scripts/bench give one filter to every suite.
constexpr int nothing_matched = 3;

std::string path_of(const suite& all, const benchmark_case& subject, const contender& entrant)
{
    return fmt::format("{}/{}/{}", all.name, subject.name, entrant.name);
}

void keep_matching(suite& all, const std::vector<std::string>& filters)
{
    for (auto& subject : all.cases) {
        const auto unwanted = [&](const contender& entrant) {
            const auto path = path_of(all, subject, entrant);
            return std::ranges::none_of(filters, [&](const std::string& text) {
                return path.find(text) != std::string::npos;
            });
        };
        std::erase_if(subject.act, unwanted);
        std::erase_if(subject.peers, unwanted);
    }
    std::erase_if(all.cases, [](const benchmark_case& subject) {
        return subject.act.empty() && subject.peers.empty();
    });
}

void list(const suite& all)
{
    for (const auto& subject : all.cases) {
        for (const auto* side : {&subject.act, &subject.peers}) {
            for (const auto& entrant : *side) {
                fmt::print("{}\n", path_of(all, subject, entrant));
            }
        }
    }
}

void write_file(const std::string& path, const std::string& text)
{
    std::ofstream file{path};
    if (!(file << text << std::flush)) {
        throw std::system_error{errno, std::system_category(), "cannot write " + path};
    }
}

void run_suite(const suite& all, const settings& chosen)
{
    std::vector<case_result> results;
    // Saving as it goes finds a bad path at once, and an interrupted run keeps its finished cases.
    const auto save = [&] {
        if (chosen.json_file) {
            write_file(*chosen.json_file, as_json(all.name, chosen.plan, results));
        }
    };
    save();
    for (const auto& subject : all.cases) {
        for (auto& result : run_interleaved(subject, chosen.plan)) {
            std::cout << as_table(all.name, result) << std::flush;
            results.push_back(std::move(result));
        }
        save();
    }
}

int run_program(const settings& chosen)
{
    auto all = make_suite();
    if (!chosen.filters.empty()) {
        keep_matching(all, chosen.filters);
    }
    if (all.cases.empty()) {
        fmt::print(stderr, "{}: nothing matches the filter\n", all.name);
        return nothing_matched;
    }
    if (chosen.list) {
        list(all);
    } else {
        run_suite(all, chosen);
    }
    return EXIT_SUCCESS;
}

} // namespace
} // namespace bench

int main(int argc, char** argv)
try {
    const auto chosen = bench::parse_command_line(argc, argv);
    return chosen ? bench::run_program(*chosen) : EXIT_SUCCESS;
} catch (const std::exception& failure) {
    std::cerr << "error: " << failure.what() << '\n';
    return EXIT_FAILURE;
}
