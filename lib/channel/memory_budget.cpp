#include <act/channel/detail/memory_budget.hpp>

#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <bit>

namespace act::detail {
namespace {

void trim_heap() noexcept
{
#ifdef __GLIBC__
    ::malloc_trim(0);
#endif
}

} // namespace

// Asio and the C library cannot go on once small allocations fail, so a cap must never be reached.
memory_budget::memory_budget(std::size_t limit) : limit_{limit}
{
    for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
        if (rlimit cap{}; ::getrlimit(resource, &cap) == 0) {
            limit_ = std::min<std::size_t>(limit_, cap.rlim_cur / 2);
        }
    }
}

std::size_t memory_budget::share() const noexcept
{
    constexpr std::size_t small_peer = 128 << 10;
    const std::size_t shared = shared_part();
    const std::size_t taken = used();
    return taken < limit_ ? std::max(shared - std::min(shared, taken), small_peer) : 0;
}

void memory_budget::replace(std::size_t before, std::size_t after) noexcept
{
    used_here_ += after - before;
    if (const std::size_t total = all_->used += after - before; total > all_->peak) {
        // The blocks that buffers have outgrown stay resident, and are not counted. So they go back
        // to the system at each sixteenth of the way to the limit, from halfway.
        const std::size_t step = (limit_ / 16) + 1;
        if (total / step > all_->peak.exchange(total) / step && total >= limit_ / 2) {
            trim_heap();
        }
    }
}

bool memory_budget::take_overdraft(std::size_t size) noexcept
{
    const std::size_t others = all_->overdrawn.fetch_add(size);
    // Beyond the limit one is still granted, if waiting would free little.
    const bool is_granted = is_exceeded() ? others == 0 && used() < all_->blocked + (limit_ / 2)
                                          : others == 0 || others + size <= limit_ / 8;
    if (!is_granted) {
        return_overdraft(size);
    }
    return is_granted;
}

void memory_budget::return_freed_memory() noexcept
{
    all_->peak = used();
    trim_heap();
}

memory_charge::~memory_charge()
{
    resize(0);
}

void memory_charge::report() noexcept
{
    step_ = std::max(smallest_step, std::bit_floor(size_) / 16);
    step_start_ = size_ & ~(step_ - 1);
    const std::size_t before = std::exchange(reported_, step_start_ + step_ - smallest_step);
    if (budget_) {
        budget_->replace(before, reported_);
    }
}

} // namespace act::detail
