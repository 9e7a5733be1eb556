#include "harness/results.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

namespace bench {
namespace {

double median_of(std::vector<double> figures)
{
    std::ranges::sort(figures);
    return (figures[(figures.size() - 1) / 2] + figures[figures.size() / 2]) / 2;
}

/// Round by round, because the machine's speed drifts more between rounds than within one.
double median_ratio(const series& over, const series& under)
{
    std::vector<double> ratios;
    for (std::size_t round = 0; round < over.rounds.size(); ++round) {
        const double divisor = under.rounds[round];
        ratios.push_back(divisor != 0 ? over.rounds[round] / divisor
                                      : std::numeric_limits<double>::infinity());
    }
    return median_of(std::move(ratios));
}

comparison compare(const benchmark_case& subject, const std::string& aspect, const series& act,
                   const series& peer)
{
    const double times =
        subject.unit == unit::per_second ? median_ratio(act, peer) : median_ratio(peer, act);
    comparison result{.act = act.name, .peer = peer.name, .times = times, .target = std::nullopt};
    for (const auto& target : subject.ratio_targets) {
        if (target.act == act.name && target.peer == peer.name && target.aspect == aspect) {
            result.target = target.times;
        }
    }
    return result;
}

} // namespace

double series::median() const
{
    return median_of(rounds);
}

case_result judge(const benchmark_case& subject, const std::string& aspect,
                  std::vector<series> contenders)
{
    std::vector<comparison> comparisons;
    for (auto& ours : contenders) {
        if (!ours.is_act) {
            continue;
        }
        const auto limit = std::ranges::find(subject.limit_targets, ours.name, &limit_target::act);
        if (limit != subject.limit_targets.end()) {
            ours.limit = limit->most;
        }
        for (const auto& other : contenders) {
            auto pair = compare(subject, aspect, ours, other);
            // Nothing has a ratio to no allocations at all.
            if ((!other.is_act || pair.target) && std::isfinite(pair.times)) {
                comparisons.push_back(std::move(pair));
            }
        }
    }
    return {.name = aspect.empty() ? subject.name : subject.name + '-' + aspect,
            .description = subject.description,
            .unit = subject.unit,
            .contenders = std::move(contenders),
            .comparisons = std::move(comparisons)};
}

} // namespace bench
