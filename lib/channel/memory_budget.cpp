#include <act/channel/detail/memory_budget.hpp>

#include <malloc.h>

#include <algorithm>

namespace act::detail {

// Shares come from the first three quarters. The rest is for overdrafts and for small peers.
std::size_t memory_budget::share() const noexcept
{
    constexpr std::size_t small_peer = 128 << 10;
    const std::size_t shared = limit_ - (limit_ / 4);
    const std::size_t taken = used();
    return taken < limit_ ? std::max(shared - std::min(shared, taken), small_peer) : 0;
}

void memory_budget::add(std::size_t bytes) noexcept
{
    if (const std::size_t total = used_ += bytes; total > peak_) {
        peak_ = total;
    }
}

bool memory_budget::take_overdraft(std::size_t size) noexcept
{
    const std::size_t others = overdrawn_.fetch_add(size);
    const bool is_granted = !is_exceeded() && (others == 0 || others + size <= limit_ / 8);
    if (!is_granted) {
        return_overdraft(size);
    }
    return is_granted;
}

bool memory_budget::has_shrunk() const noexcept
{
    constexpr std::size_t worth_returning = 4 << 20;
    return peak_ > (2 * used()) + worth_returning;
}

void memory_budget::return_freed_memory() noexcept
{
    peak_ = used();
#ifdef __GLIBC__
    ::malloc_trim(0);
#endif
}

memory_charge::~memory_charge()
{
    resize(0);
}

void memory_charge::report() noexcept
{
    const std::size_t before = std::exchange(reported_, size_ - (size_ % step));
    if (budget_ && reported_ > before) {
        budget_->add(reported_ - before);
    } else if (budget_) {
        budget_->used_ -= before - reported_;
    }
}

} // namespace act::detail
