// Metrics as text.

#include "inspect/names.hpp"
#include "inspect/quoting.hpp"

#include <act/inspect/metrics.hpp>

namespace act {
namespace {

std::string family(std::string_view name, std::string_view type, std::string_view help)
{
    return fmt::format("# HELP {0} {2}\n# TYPE {0} {1}\n", name, type, help);
}

std::string histogram(std::string_view name, std::string_view quoted, const label_metrics& counted)
{
    std::string text;
    std::uint64_t count = 0;
    for (std::size_t bucket = 0; bucket < counted.latencies.size(); ++bucket) {
        count += counted.latencies[bucket];
        const std::string bound =
            bucket < latency_bounds.size()
                ? fmt::format("{}", static_cast<double>(latency_bounds[bucket]) / 1e6)
                : "+Inf";
        text += fmt::format("{}_bucket{{label={},le=\"{}\"}} {}\n", name, quoted, bound, count);
    }
    return text + fmt::format("{0}_sum{{label={1}}} {2}\n{0}_count{{label={1}}} {3}\n", name,
                              quoted, counted.total_latency.count(), count);
}

} // namespace

std::string to_prometheus(const metrics& counted)
{
    // Two labels can be spelt alike, and a series must appear only once.
    std::map<std::string, label_metrics> series;
    for (const auto& [label, each] : counted.by_label) {
        series[detail::quote_for_prometheus(detail::or_unlabelled(label))] += each;
    }

    std::string text;
    const auto add = [&text](std::string_view name, std::string_view type, std::uint64_t value,
                             std::string_view help) {
        text += family(name, type, help) + fmt::format("{} {}\n", name, value);
    };
    add("act_pending_operations", "gauge", counted.pending,
        "Operations whose handler has yet to run.");
    add("act_stale_completions_total", "counter", counted.stale,
        "Completions refused as late, repeated or made up.");
    add("act_shed_calls_total", "counter", counted.shed,
        "Calls that a server refused as overloaded.");
    add("act_server_memory_bytes", "gauge", counted.bytes_in_use,
        "Bytes that servers hold for their peers.");

    constexpr std::string_view finished = "act_operations_total";
    text += family(finished, "counter", "Finished operations.");
    for (const auto& [quoted, each] : series) {
        for (const auto& [outcome, count] : each.outcomes) {
            text += fmt::format("{}{{label={},outcome=\"{}\"}} {}\n", finished, quoted,
                                detail::name_of(outcome), count);
        }
    }

    constexpr std::string_view duration = "act_operation_duration_seconds";
    text += family(duration, "histogram", "Time from an operation's start to its handler.");
    for (const auto& [quoted, each] : series) {
        text += histogram(duration, quoted, each);
    }
    return text;
}

} // namespace act
