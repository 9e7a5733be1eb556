#include "harness/results.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace bench {
namespace {

comparison compare(const benchmark_case& subject, const series& act, const series& peer)
{
    const double times = subject.unit == unit::per_second ? act.median() / peer.median()
                                                          : peer.median() / act.median();
    comparison result{.act = act.name, .peer = peer.name, .times = times, .target = std::nullopt};
    for (const auto& target : subject.ratio_targets) {
        if (target.act == act.name && target.peer == peer.name) {
            result.target = target.times;
        }
    }
    return result;
}

} // namespace

double series::median() const
{
    auto sorted = rounds;
    std::ranges::sort(sorted);
    return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

case_result judge(const benchmark_case& subject, std::vector<series> act,
                  const std::vector<series>& peers)
{
    std::vector<comparison> comparisons;
    for (auto& ours : act) {
        const auto limit = std::ranges::find(subject.limit_targets, ours.name, &limit_target::act);
        if (limit != subject.limit_targets.end()) {
            ours.limit = limit->most;
        }
        for (const auto& peer : peers) {
            // Nothing has a ratio to no allocations at all.
            if (auto pair = compare(subject, ours, peer); std::isfinite(pair.times)) {
                comparisons.push_back(std::move(pair));
            }
        }
    }
    act.insert(act.end(), peers.begin(), peers.end());
    return {.name = subject.name,
            .description = subject.description,
            .unit = subject.unit,
            .contenders = std::move(act),
            .comparisons = std::move(comparisons)};
}

} // namespace bench
