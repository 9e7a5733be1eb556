#include "harness/runner.hpp"

#include <fmt/format.h>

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

double measure(const contender& entrant, seconds length, std::string_view label)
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

case_result run_interleaved(const benchmark_case& subject, schedule plan)
{
    std::vector<series> act(subject.act.size());
    std::vector<series> peers(subject.peers.size());
    for (std::size_t round = 1; round <= plan.rounds; ++round) {
        const auto run_each = [&](const std::vector<contender>& entrants,
                                  std::vector<series>& out) {
            for (std::size_t i = 0; i < entrants.size(); ++i) {
                const auto label = fmt::format("{}/{}, round {} of {}", subject.name,
                                               entrants[i].name, round, plan.rounds);
                out[i].name = entrants[i].name;
                out[i].rounds.push_back(measure(entrants[i], plan.length, label));
            }
        };
        run_each(subject.act, act);
        run_each(subject.peers, peers);
    }
    return judge(subject, std::move(act), peers);
}

} // namespace bench
