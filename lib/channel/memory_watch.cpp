#include "memory_watch.hpp"

namespace act::detail {

bool memory_watch::allows_doubling(std::size_t input, std::size_t held) noexcept
{
    if (!has_overdraft_ && is_short(2 * input)) {
        set_blocked(held);
        if (!budget_->take_overdraft(max_message_)) {
            return false;
        }
        has_overdraft_ = true;
        moved_ += least_progress; // It gets a whole period.
    }
    set_blocked(0);
    return true;
}

void memory_watch::set_blocked(std::size_t bytes) noexcept
{
    if (bytes != blocked_) {
        budget_->count_blocked(std::exchange(blocked_, bytes), bytes);
    }
}

void memory_watch::end_overdraft() noexcept
{
    set_blocked(0);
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
    if (has_overdraft_) {
        end_overdraft();
    }
    const bool has_stalled = stalled_periods_ * period >= std::chrono::seconds{1};
    return has_stalled && budget_ && budget_->is_exhausted() ? advice::drop : advice::trim;
}

} // namespace act::detail
