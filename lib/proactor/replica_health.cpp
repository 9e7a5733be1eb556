#include "backoff.hpp"

#include <act/proactor/detail/replica_health.hpp>

#include <algorithm>

namespace act::detail {

void replica_health::eject(time_point now, std::uint64_t random_bits) noexcept
{
    // Only a return costs calls, so the pause does not grow while the replica stays away.
    const backoff pauses{std::chrono::seconds{1}, std::chrono::seconds{30}};
    due_ = ejected_at_ ? std::max(due_, pauses.pause(0, random_bits).after(now))
                       : pauses.pause(recent_ejections_++, random_bits).after(now);
    ejected_at_ = now;
}

void replica_health::readmit() noexcept
{
    if (ejected_at_) {
        ejected_at_.reset();
        late_share_ = 0.45;
    }
}

void replica_health::note_answer(bool was_late) noexcept
{
    late_share_ += ((was_late ? 1 : 0) - late_share_) / 8;
    if (!ejected_at_ && late_share_ < 0.05) {
        recent_ejections_ = 0;
    }
}

} // namespace act::detail
