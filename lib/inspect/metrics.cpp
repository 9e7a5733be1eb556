#include <act/inspect/metrics.hpp>

#include <algorithm>
#include <functional>

namespace act {

void label_metrics::add(errc outcome, clock::duration latency)
{
    const std::int64_t microseconds = std::chrono::ceil<std::chrono::microseconds>(latency).count();
    const auto bucket =
        std::ranges::lower_bound(latency_bounds, microseconds) - latency_bounds.begin();
    ++outcomes[outcome];
    ++latencies[static_cast<std::size_t>(bucket)];
    total_latency += latency;
}

label_metrics& label_metrics::operator+=(const label_metrics& other)
{
    for (const auto& [outcome, count] : other.outcomes) {
        outcomes[outcome] += count;
    }
    std::ranges::transform(latencies, other.latencies, latencies.begin(), std::plus{});
    total_latency += other.total_latency;
    return *this;
}

metrics& metrics::operator+=(const metrics& other)
{
    for (const auto& [label, counted] : other.by_label) {
        by_label[label] += counted;
    }
    pending += other.pending;
    stale += other.stale;
    shed += other.shed;
    bytes_in_use += other.bytes_in_use;
    return *this;
}

} // namespace act
