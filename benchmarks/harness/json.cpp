#include "harness/report.hpp"

#include <nlohmann/json.hpp>

#include <thread>

namespace bench {
namespace {

using json = nlohmann::ordered_json;

const char* name_of(unit of)
{
    switch (of) {
    case unit::per_second:
        return "per_second";
    case unit::percent:
        return "percent";
    case unit::nanoseconds:
        return "nanoseconds";
    case unit::bytes:
        return "bytes";
    case unit::allocations:
        break;
    }
    return "allocations";
}

json describe(const series& contender, unit of)
{
    json entry{{"name", contender.name},
               {"is_act", contender.is_act},
               {"median", contender.median()},
               {"rounds", contender.rounds}};
    if (contender.limit) {
        entry["limit"] = *contender.limit;
        entry["met"] = contender.within_limit(of);
    }
    return entry;
}

json describe(const comparison& pair)
{
    json entry{{"act", pair.act}, {"peer", pair.peer}, {"times", pair.times}};
    if (pair.target) {
        entry["target"] = *pair.target;
        entry["met"] = pair.meets_target();
    }
    return entry;
}

json describe(const case_result& result);

json describe_each(const auto& items, auto... context)
{
    auto entries = json::array();
    for (const auto& item : items) {
        entries.push_back(describe(item, context...));
    }
    return entries;
}

json describe(const case_result& result)
{
    return {{"name", result.name},
            {"description", result.description},
            {"unit", name_of(result.unit)},
            {"contenders", describe_each(result.contenders, result.unit)},
            {"ratios", describe_each(result.comparisons)}};
}

} // namespace

std::string as_json(std::string_view suite_name, schedule plan,
                    std::span<const case_result> results)
{
    const json report{{"suite", suite_name},
                      {"cores", std::thread::hardware_concurrency()},
                      {"rounds", plan.rounds},
                      {"seconds_each", plan.length.count()},
                      {"cases", describe_each(results)}};
    return report.dump(2) + '\n';
}

} // namespace bench
