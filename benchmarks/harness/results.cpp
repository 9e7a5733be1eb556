#include "harness/results.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace bench {
namespace {

comparison compare(const benchmark_case& subject, const std::string& aspect, const series& act,
                   const series& peer)
{
    const double times = subject.unit == unit::per_second ? act.median() / peer.median()
                                                          : peer.median() / act.median();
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
    auto sorted = rounds;
    std::ranges::sort(sorted);
    return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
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
