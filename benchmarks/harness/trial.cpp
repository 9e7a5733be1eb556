#include "harness/trial.hpp"

#include "harness/check.hpp"

#include <utility>

namespace bench {
namespace {

constexpr double warm_up_share = 0.2;

double nanoseconds_now()
{
    const auto now = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration<double, std::nano>{now}.count();
}

} // namespace

bool trial::look_at_clock()
{
    switch (phase_) {
    case phase::setting_up:
        enter(phase::warming_up, length_ * warm_up_share);
        break;
    case phase::warming_up:
        if (operations_ >= warm_up_operations_ && clock::now() >= phase_end_) {
            enter(phase::measuring, length_);
            operations_at_start_ = operations_;
            reading_at_start_ = read_();
        }
        break;
    case phase::measuring:
        if (clock::now() >= phase_end_) {
            const auto measured = static_cast<double>(operations_ - operations_at_start_);
            cost_of_each_ = (read_() - reading_at_start_) / measured;
            phase_ = phase::over;
            return false;
        }
        break;
    case phase::over:
        return false;
    }
    next_look_ = operations_ + between_looks_;
    return true;
}

void trial::enter(phase next, seconds length)
{
    phase_ = next;
    phase_end_ = clock::now() + length;
}

double trial::cost_of_each() const
{
    check(phase_ == phase::over, "the workload stopped before its time was up");
    return cost_of_each_;
}

measurement metered(workload work, trial::meter read)
{
    return [work = std::move(work), read](seconds length) {
        trial run{length, read};
        work(run);
        return run.cost_of_each();
    };
}

measurement nanoseconds_each(workload work)
{
    return metered(std::move(work), nanoseconds_now);
}

measurement per_second(workload work)
{
    return [cost = nanoseconds_each(std::move(work))](seconds length) {
        return 1e9 / cost(length).each.front();
    };
}

} // namespace bench
