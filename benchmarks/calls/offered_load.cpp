#include "calls/offered_load.hpp"

#include <algorithm>
#include <random>
#include <utility>

namespace bench::calls {

offered_load::offered_load(double per_second, seconds length)
{
    const auto measured_calls = static_cast<std::size_t>(per_second * length.count());
    warm_up_calls_ = measured_calls / 10;
    due_.resize(warm_up_calls_ + measured_calls);
    latencies_.resize(due_.size());

    std::mt19937_64 random{due_.size()};
    std::exponential_distribution gap{per_second};
    seconds elapsed{};
    for (auto& due : due_) {
        elapsed += seconds{gap(random)};
        due = std::chrono::duration_cast<clock::duration>(elapsed);
    }
}

void offered_load::begin(const asio::any_io_executor& client, starter start)
{
    start_ = std::move(start);
    origin_ = clock::now();
    start_due_calls(std::make_unique<asio::steady_timer>(client));
}

void offered_load::start_due_calls(std::unique_ptr<asio::steady_timer> timer)
{
    for (const auto now = clock::now() - origin_; next_ < due_.size() && due_[next_] <= now;) {
        if (next_ == warm_up_calls_) {
            cpu_at_start_ = std::clock();
        }
        start_(next_++);
    }
    if (next_ == due_.size()) {
        return;
    }
    // The wait owns the timer, which must not outlive the contender's io_context.
    auto& waiting = *timer;
    waiting.expires_at(origin_ + due_[next_]);
    waiting.async_wait([this, timer = std::move(timer)](std::error_code error) mutable {
        check(error);
        start_due_calls(std::move(timer));
    });
}

demand::next offered_load::after(std::uint64_t call)
{
    latencies_[call] = clock::now() - origin_ - due_[call];
    if (next_ < due_.size() || !drained()) {
        return next::call_later;
    }
    cpu_at_end_ = std::clock();
    return next::nothing;
}

figures offered_load::measured() const
{
    check(next_ == due_.size() && drained(), "the client stopped before its last call");
    std::vector sorted(latencies_.begin() + static_cast<std::ptrdiff_t>(warm_up_calls_),
                       latencies_.end());
    std::ranges::sort(sorted);
    const auto calls = static_cast<double>(sorted.size());
    const auto quantile = [&](double share) {
        const auto rank = static_cast<std::size_t>(share * (calls - 1));
        return std::chrono::duration<double, std::nano>{sorted[rank]}.count();
    };
    const double cpu = 1e9 * static_cast<double>(cpu_at_end_ - cpu_at_start_) / CLOCKS_PER_SEC;
    return std::vector{quantile(0.5), quantile(0.99), quantile(0.999), cpu / calls};
}

} // namespace bench::calls
