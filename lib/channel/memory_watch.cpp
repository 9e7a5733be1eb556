#include "memory_watch.hpp"

namespace act::detail {

bool memory_watch::allows_input(std::size_t bytes) noexcept
{
    if (!has_overdraft_ && is_short(bytes)) {
        has_overdraft_ = budget_->take_overdraft(max_message_);
        moved_ += has_overdraft_ ? least_progress : 0; // It gets a whole period.
        return has_overdraft_;
    }
    return true;
}

void memory_watch::end_overdraft() noexcept
{
    if (std::exchange(has_overdraft_, false)) {
        budget_->return_overdraft(max_message_);
    }
}

memory_watch::advice memory_watch::check(bool waits_for_peer) noexcept
{
    const bool is_slow = std::exchange(moved_, 0) < least_progress;
    stalled_periods_ = is_slow && waits_for_peer ? stalled_periods_ + 1 : 0;
    if (!is_slow) {
        return advice::keep;
    }
    end_overdraft();
    const bool has_stalled = stalled_periods_ * period >= std::chrono::seconds{1};
    return has_stalled && budget_ && budget_->is_exhausted() ? advice::drop : advice::trim;
}

} // namespace act::detail
