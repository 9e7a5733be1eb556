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
        more_is_better(subject.unit) ? median_ratio(act, peer) : median_ratio(peer, act);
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

bool series::within_limit(unit of) const
{
    return !limit || (more_is_better(of) ? median() >= *limit : median() <= *limit);
}

case_result judge(const benchmark_case& subject, std::size_t aspect, std::vector<series> contenders)
{
    const auto aspect_name = subject.aspects.empty() ? std::string{} : subject.aspects[aspect];
    std::vector<comparison> comparisons;
    for (auto& ours : contenders) {
        if (!ours.is_act) {
            continue;
        }
        const auto limit = std::ranges::find(subject.limit_targets, ours.name, &limit_target::act);
        if (aspect == 0 && limit != subject.limit_targets.end()) {
            ours.limit = limit->worst;
        }
        if (!subject.compared) {
            continue;
        }
        for (const auto& other : contenders) {
            auto pair = compare(subject, aspect_name, ours, other);
            // Nothing has a ratio to no allocations at all.
            if ((!other.is_act || pair.target) && std::isfinite(pair.times)) {
                comparisons.push_back(std::move(pair));
            }
        }
    }
    return {.name = aspect_name.empty() ? subject.name : subject.name + '-' + aspect_name,
            .description = subject.description,
            .unit = subject.aspect_units.empty() ? subject.unit : subject.aspect_units[aspect],
            .contenders = std::move(contenders),
            .comparisons = std::move(comparisons)};
}

} // namespace bench
