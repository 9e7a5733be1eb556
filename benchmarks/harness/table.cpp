#include "harness/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace bench {
namespace {

std::string with_unit(double figure, unit of)
{
    switch (of) {
    case unit::per_second:
        if (figure < 1e3) {
            return fmt::format("{:.1f}/s", figure);
        }
        return figure < 1e6 ? fmt::format("{:.1f}k/s", figure / 1e3)
                            : fmt::format("{:.2f}M/s", figure / 1e6);
    case unit::percent:
        return fmt::format("{:.1f}%", figure);
    case unit::nanoseconds:
        if (figure >= 1e6) {
            return std::isinf(figure) ? "none" : fmt::format("{:.2f} ms", figure / 1e6);
        }
        return figure < 1e3 ? fmt::format("{:.1f} ns", figure)
                            : fmt::format("{:.1f} µs", figure / 1e3);
    case unit::bytes:
        return fmt::format("{:.1f} B", figure);
    case unit::allocations:
        break;
    }
    return fmt::format("{:.3g}", figure);
}

std::string_view verdict(bool met)
{
    return met ? "met" : "MISSED";
}

std::string row(const series& contender, unit of)
{
    const auto [least, most] = std::ranges::minmax(contender.rounds);
    auto text =
        fmt::format("  {:<46}{:>10}   {} to {}", contender.name, with_unit(contender.median(), of),
                    with_unit(least, of), with_unit(most, of));
    if (contender.limit) {
        text += fmt::format("   at {} {}: {}", more_is_better(of) ? "least" : "most",
                            with_unit(*contender.limit, of), verdict(contender.within_limit(of)));
    }
    return text + '\n';
}

std::string row(const comparison& pair)
{
    auto text = fmt::format("  {:<46}{:>9.2f}×", pair.act + " vs " + pair.peer, pair.times);
    if (pair.target) {
        text += fmt::format("   target {:.3g}×: {}", *pair.target, verdict(pair.meets_target()));
    }
    return text + '\n';
}

} // namespace

std::string as_table(std::string_view suite_name, const case_result& result)
{
    auto text = fmt::format("{}/{}: {}\n  {:<46}{:>10}   range\n", suite_name, result.name,
                            result.description, "", "median");
    for (const auto& contender : result.contenders) {
        text += row(contender, result.unit);
    }
    for (const auto& pair : result.comparisons) {
        text += row(pair);
    }
    return text + '\n';
}

} // namespace bench
