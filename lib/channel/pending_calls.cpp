#include <act/channel/detail/pending_calls.hpp>

namespace act::detail {

void pending_calls::quarantine(std::uint64_t serial)
{
    end_quarantines();
    quarantined_.push_back({serial, loop().now() + std::chrono::seconds{30}});
}

void pending_calls::end_quarantines()
{
    for (; !quarantined_.empty() && quarantined_.front().until <= loop().now();
         quarantined_.pop_front()) {
        entry& old = at(quarantined_.front().serial);
        if (old.state == use::abandoned && old.serial == quarantined_.front().serial) {
            remove(old);
        }
    }
}

void pending_calls::reclaim_ids()
{
    end_quarantines();
    ran_out_of_ids_ = is_full();
}

bool pending_calls::needs_reset() noexcept
{
    return (std::exchange(ran_out_of_ids_, false) || awaited_ == 0) && is_full() &&
           2 * awaited_ < size();
}

std::vector<call_table::entry> pending_calls::take_all()
{
    awaited_ = 0;
    quarantined_.clear();
    return clear();
}

} // namespace act::detail
