#include "harness/runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <future>
#include <stdexcept>
#include <string_view>
#include <utility>

#include <unistd.h>

namespace bench {
namespace {

void show_progress(std::string_view text)
{
    if (isatty(STDERR_FILENO) != 0) {
        fmt::print(stderr, "\r\x1b[K{}", text);
    }
}

figures measure(const contender& entrant, seconds length, std::string_view label)
{
    show_progress(label);
    // glibc's locks are cheaper until a process starts its first thread. A thread for every
    // measurement keeps a figure from depending on which contenders ran before it.
    auto figure = std::async(std::launch::async, std::cref(entrant.measure), length);
    figure.wait();
    show_progress("");
    try {
        return figure.get();
    } catch (const std::exception& failure) {
        throw std::runtime_error{fmt::format("{}: {}", label, failure.what())};
    }
}

} // namespace

std::vector<case_result> run_interleaved(const benchmark_case& subject, schedule plan)
{
    auto entrants = subject.act;
    entrants.insert(entrants.end(), subject.peers.begin(), subject.peers.end());
    std::vector<series> blank;
    for (const auto& entrant : entrants) {
        const bool is_act = blank.size() < subject.act.size();
        blank.push_back({.name = entrant.name, .is_act = is_act, .rounds = {}, .limit = {}});
    }
    const auto aspects = subject.aspects.empty() ? std::vector<std::string>(1) : subject.aspects;
    std::vector measured(aspects.size(), blank);

    const std::size_t fifths = subject.very_slow ? 1 : subject.slow ? 3 : 5;
    const auto rounds = std::max<std::size_t>(plan.rounds * fifths / 5, 1);
    for (std::size_t round = 1; round <= rounds; ++round) {
        for (std::size_t i = 0; i < entrants.size(); ++i) {
            const auto label =
                fmt::format("{}/{}, round {} of {}", subject.name, entrants[i].name, round, rounds);
            const figures got = measure(entrants[i], plan.length, label);
            for (std::size_t aspect = 0; aspect < aspects.size(); ++aspect) {
                measured[aspect][i].rounds.push_back(got.each.at(aspect));
            }
        }
    }

    std::vector<case_result> results;
    results.reserve(aspects.size());
    for (std::size_t aspect = 0; aspect < aspects.size(); ++aspect) {
        results.push_back(judge(subject, aspect, std::move(measured[aspect])));
    }
    return results;
}

} // namespace bench
